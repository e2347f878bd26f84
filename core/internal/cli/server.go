package cli

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"tfprof/core/internal/service/rpc"
	"tfprof/core/internal/subject"
)

// addListenFlag adds the flag whose value runServer takes.
func addListenFlag(command *cobra.Command, address *string, port string) {
	command.Flags().StringVar(address, "listen", port,
		"PORT on loopback, or HOST:PORT (0.0.0.0 for every interface); port 0 picks a free one")
}

// runServer binds an address, announces it, and calls serve, which must save all and return once
// its context ends. Open what can fail beforehand: scripts take the announcement to mean ready.
func runServer(command *cobra.Command, address string, serve func(context.Context, net.Listener) error) error {
	if _, err := rpc.ParseAddress(address); err != nil {
		return subject.Misusef("--listen: %s", rpc.StatusOf(err).Message)
	}
	ctx, stop := untilInterrupted(command)
	defer stop()
	listener, err := rpc.Listen(address)
	if err != nil {
		return err
	}
	defer listener.Close()
	if _, err := fmt.Fprintf(command.OutOrStdout(), "listening on %s\n", listener.Addr()); err != nil {
		return err
	}
	return serve(ctx, listener)
}

// outliveItsTerminal is for a server that a job dies with. A hang-up passes it by, and a closed pipe
// or a limit on files' size fails the write and spares the process.
func outliveItsTerminal() { signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE, syscall.SIGXFSZ) }

// untilInterrupted returns a context that SIGINT or SIGTERM ends. A second signal ends the process.
func untilInterrupted(command *cobra.Command) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
