package cli_test

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// As when the shell that started it, or the program that kept its log, has gone.
func TestATapForwardsThoughNobodyReadsItsWarnings(t *testing.T) {
	worker := must(net.Listen("tcp", "127.0.0.1:0"))
	defer worker.Close()
	unread, warnings, err := os.Pipe()
	must(0, err)
	defer warnings.Close()
	must(0, unread.Close())

	tap := exec.CommandContext(t.Context(), "tfprof", "tap", "--worker", worker.Addr().String(), "--out", t.TempDir())
	tap.Stderr = warnings
	output := bufio.NewReader(must(tap.StdoutPipe()))
	must(0, tap.Start())
	caller := must(net.Dial("tcp", strings.TrimSpace(strings.TrimPrefix(must(output.ReadString('\n')), "listening on "))))
	defer caller.Close()

	const notHTTP2 = "\x16\x03hello"
	must(io.WriteString(caller, notHTTP2))
	must(0, caller.(*net.TCPConn).CloseWrite())
	accepted := must(worker.Accept())
	defer accepted.Close()
	if got, err := io.ReadAll(accepted); string(got) != notHTTP2 {
		t.Errorf("the worker got %q and %v", got, err)
	}
	must(0, tap.Process.Signal(os.Interrupt))
	if err := tap.Wait(); err != nil {
		t.Errorf("the tap ended with %v", err)
	}
}
