package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/deadzone/deadzone/internal/testenv"
)

// scripts runs the .txtar scripts in dir, with the real deadzone binary on PATH.
// Beyond testscript's own commands they have:
//
//	exits STATUS PROGRAM ARGS...   run it, and require that exit status
//	needs PROGRAM                  leave the script out if PROGRAM is not installed
func scripts(t *testing.T, dir string) {
	bin := t.TempDir()
	if err := os.Symlink(testenv.Deadzone(t), filepath.Join(bin, "deadzone")); err != nil {
		t.Fatal(err)
	}
	type testKey struct{}
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Values[testKey{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits,
			"needs": func(ts *testscript.TestScript, _ bool, args []string) {
				testenv.Program(ts.Value(testKey{}).(testing.TB), args[0])
			},
		},
	})
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func TestRun(t *testing.T) { scripts(t, "testdata/run") }
