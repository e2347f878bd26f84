package cli_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"tfprof/core/internal/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"tfprof": func() { os.Exit(cli.Run(os.Args[1:], "1.2.3", os.Stdin, os.Stdout, os.Stderr)) },
	})
}

// TestScripts runs testdata/script. $EXAMPLES is docs/examples.
func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../../docs/examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/script",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status},
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", examples)
			env.Setenv("GORACE", "atexit_sleep_ms=0") // Else each command lingers for a second.
			return nil
		},
	})
}

// status runs a command that must end with an exit status: status 2 tfprof nonsense.
func status(script *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := script.Exec(args[1], args[2:]...); err != nil {
		exit, exited := err.(interface{ ExitCode() int })
		if !exited {
			script.Check(err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		script.Fatalf("exit status %d, want %s", got, args[0])
	}
}
