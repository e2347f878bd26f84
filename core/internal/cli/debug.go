package cli

import (
	"context"
	"errors"
	"net"

	"github.com/spf13/cobra"

	"tfprof/core/internal/load/debugstore"
	"tfprof/core/internal/model/tensorlog"
	"tfprof/core/internal/service/debugger"
	"tfprof/core/internal/service/rpc"
	"tfprof/core/internal/subject"
	"tfprof/core/internal/units"
)

const debugHelp = `It prints the first NaN or Inf of each job as it happens, and keeps statistics
of every tensor in a folder that summary, top, inspect, report and export read.

In a TensorFlow 2 job, call tfprof.debug.enable("HOST:PORT") before anything is traced.
In a session, use GrpcDebugWrapperSession, TensorBoardDebugHook or watch_graph.

A PATTERN is a regular expression that matches a tensor's name, its node's or a scope's.`

type debugCommand struct {
	*cobra.Command
	options                 debugger.Options
	address, budget, memory string
	watch, keep, ignore     []string
	shell                   bool
}

func newDebugCommand() *cobra.Command {
	const short = "Listen to jobs' tensors, and find the first NaN or Inf"
	d := new(debugCommand)
	d.Command = &cobra.Command{
		Use: "debug", Short: short, Long: short + ".\n\n" + debugHelp,
		Example: "  tfprof debug --out nan/\n  tfprof debug --out nan/ --ignore '.*mask.*' --keep loss --shell",
		Args:    cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: running(func(*cobra.Command, []string) error { return d.run() }),
	}
	flags := d.Flags()
	addListenFlag(d.Command, &d.address, "6064")
	flags.StringVarP(&d.options.Folder, "out", "o", "tfprof-debug", "the `DIR` to write; one of an earlier listener is added to")
	addList(flags, &d.ignore, "ignore", "`PATTERN`s of tensors whose NaN and Inf are deliberate, as in masks")
	addList(flags, &d.keep, "keep", "`PATTERN`s of tensors whose values to store in every step")
	addList(flags, &d.watch, "watch", "`PATTERN`s of the only tensors to look at (default all)")
	flags.StringVar(&d.budget, "budget", "1GiB", "the most `BYTES` that the folder may take")
	flags.StringVar(&d.memory, "memory", "64MiB", "`BYTES` for recent values, from which a bad op's inputs are saved")
	flags.BoolVar(&d.shell, "shell", false, "take commands from stdin: breakpoints, and the reports")
	return d.Command
}

func (d *debugCommand) parse() (err error) {
	o := &d.options
	if o.BudgetBytes, err = units.Octets.Parse(d.budget); err != nil {
		return subject.Misusef("--budget: %w", err)
	} else if o.BudgetBytes < debugstore.LeastBudgetBytes {
		return subject.Misusef("--budget must be %s or more", units.Octets.Short(debugstore.LeastBudgetBytes))
	}
	if o.MemoryBytes, err = units.Octets.Parse(d.memory); err != nil {
		return subject.Misusef("--memory: %w", err)
	}
	if o.Watch, err = patternsOf(d.watch); err != nil {
		return err
	}
	if o.Keep, err = patternsOf(d.keep); err != nil {
		return err
	}
	o.Ignore, err = patternsOf(d.ignore)
	return err
}

func patternsOf(texts []string) (tensorlog.Patterns, error) {
	patterns, err := tensorlog.ParsePatterns(texts...)
	if err != nil {
		return nil, subject.Misusef("%w", err)
	}
	return patterns, nil
}

func (d *debugCommand) run() error {
	if err := d.parse(); err != nil {
		return err
	}
	outliveItsTerminal()
	news := newNews(d.Command)
	go news.print()
	defer news.drain()
	d.options.Show, d.options.Tell = news.show, news.tell
	if _, err := rpc.ParseAddress(d.address); err != nil { // Before the folder is made.
		return subject.Misusef("--listen: %s", rpc.StatusOf(err).Message)
	}
	listener, err := debugger.Open(d.options)
	if err != nil {
		return err
	}
	err = runServer(d.Command, d.address, func(ctx context.Context, socket net.Listener) error {
		if d.shell {
			return serveWithShell(ctx, &liveShell{listener: listener, folder: d.options.Folder, news: news}, socket)
		}
		return listener.Serve(ctx, socket)
	})
	if err = errors.Join(err, listener.Close()); err == nil {
		news.tell("saved; for the answer, run: tfprof summary " + quoted(d.options.Folder))
	}
	return err
}
