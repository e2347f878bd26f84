// Package cli is the tfprof command.
package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"tfprof/core/internal/analysis/view"
	"tfprof/core/internal/render/escape"
)

// The exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitMisuse = 2
)

// A failure is an error of a well-formed command. All others, cobra's too, are misuse.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// A misuse is a mistake in the command line that only shows once the command runs.
type misuse struct{ error }

func misusef(format string, args ...any) error { return misuse{fmt.Errorf(format, args...)} }

// Run runs the command with the arguments after its name, and returns the exit status.
func Run(args []string, version string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot(version)
	root.SetArgs(acceptTensorFlowFlags(root, args))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteC()
	if err == nil {
		return exitDone
	}
	if _, failed := errors.AsType[failure](err); failed {
		warn(root, err.Error())
		return exitFailed
	}
	// Cobra's suggestions span lines, and it quotes what the user typed.
	_, _ = fmt.Fprintf(stderr, "tfprof: %s\nRun '%s --help' for usage.\n", escape.Lines(err.Error()), command.CommandPath())
	return exitMisuse
}

func newRoot(version string) *cobra.Command {
	root := &cobra.Command{
		Use:           "tfprof",
		Short:         "Tell what a TensorFlow model costs, and where a job's time goes",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetGlobalNormalizationFunc(hyphenate)
	for _, kind := range view.Kinds {
		root.AddCommand(newViewCommand(kind))
	}
	root.AddCommand(newAdviseCommand())
	return root
}

// running marks the errors of a command's work as failures.
func running(work func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		err := work(command, args)
		if _, misused := errors.AsType[misuse](err); err == nil || misused {
			return err
		}
		return failure{err}
	}
}

func warn(command *cobra.Command, messages ...string) {
	for _, message := range messages {
		command.PrintErrf("tfprof: %s\n", escape.Terminal(message))
	}
}
