package cli

import (
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"tfprof/core/internal/render/escape"
	"tfprof/core/internal/service/rpc"
)

const (
	progressInterval = 100 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// showProgress keeps what line returns on the last line of stderr, if that is a terminal,
// until erase is called. It calls line from another goroutine.
func showProgress(command *cobra.Command, line func() string) (erase func()) {
	terminal, ok := command.ErrOrStderr().(*os.File)
	if !ok || !term.IsTerminal(int(terminal.Fd())) || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	stop := make(chan struct{})
	stopped := rpc.Go(func() error {
		defer command.PrintErr(eraseLine)
		for ticks := time.Tick(progressInterval); ; {
			command.PrintErr(eraseLine + fitWidth(escape.Terminal(line()), terminal))
			select {
			case <-stop:
				return nil
			case <-ticks:
			}
		}
	})
	return func() {
		close(stop)
		if err := <-stopped; err != nil {
			warn(command, err.Error())
		}
	}
}

// fitWidth cuts text that would wrap, since only the last row could be erased.
func fitWidth(text string, terminal *os.File) string {
	width, _, err := term.GetSize(int(terminal.Fd()))
	if runes := []rune(text); err == nil && width > 0 && len(runes) >= width {
		return string(runes[:width-1])
	}
	return text
}
