package cli

import (
	"context"
	"net"
	"sync"

	"github.com/spf13/cobra"

	"tfprof/core/internal/service/repository"
)

func newServeCommand() *cobra.Command {
	const short = "Serve a logdir's captures to browsers and to ProfileAnalysis clients"
	var logdir, address string
	command := &cobra.Command{
		Use:   "serve",
		Short: short,
		Long: short + ".\n\nOne port lists the captures with their reports, and takes the gRPC calls NewSession, EnumSessions\n" +
			"and GetSessionToolData. It has no authentication, and reads and writes only under the logdir.",
		Example:           "  tfprof serve --logdir logs\n  tfprof serve --logdir logs --listen 0.0.0.0:8791",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              running(func(command *cobra.Command, _ []string) error { return serveLogdir(command, logdir, address) }),
	}
	command.Flags().StringVar(&logdir, "logdir", ".", "the `DIR` that holds the captures, and takes new ones")
	addListenFlag(command, &address, "8791")
	return command
}

func serveLogdir(command *cobra.Command, logdir, address string) error {
	var printing sync.Mutex
	opened, err := repository.Open(logdir, func(line string) {
		printing.Lock()
		defer printing.Unlock()
		warn(command, line)
	})
	if err != nil {
		return err
	}
	defer opened.Close()
	return runServer(command, address, func(ctx context.Context, listener net.Listener) error {
		command.PrintErrf("Open http://%s/ in a browser.\n", listener.Addr())
		return opened.Serve(ctx, listener)
	})
}
