package logdir

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyASessionWithAFileLeavesFolders(t *testing.T) {
	outer := t.TempDir()
	for want := range 2 {
		session, err := Create(filepath.Join(outer, "new", "logs"))
		if err == nil && want == 1 {
			err = session.Save("trace", nil)
		}
		if err != nil {
			t.Fatal(err)
		}
		session.Close()
		if left, err := os.ReadDir(outer); err != nil || len(left) != want {
			t.Errorf("with %d files it left %v (%v)", want, left, err)
		}
	}
}
