package browser

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// Playwright starts these in place of the real programs, since it neither gives
// their ids nor takes an environment for its driver. Each browser leads a process group.
// Its temporary folder is relative because Chromium puts a socket there, whose path has a limit.
var wrappers = map[string]string{
	browserWrapper: `cd "$DEADZONE_BROWSER_DIR" && export TMPDIR=. && echo $$ >pid && exec "$DEADZONE_EXECUTABLE" "$@"`,
	nodeWrapper:    `export TMPDIR="${0%/*}" && echo $$ >"$TMPDIR/driver" && exec "$TMPDIR/node" "$@"`,
}

const browserWrapper, nodeWrapper = "run-browser", "run-node"

// janitor waits for its stdin to end, as it does even when deadzone is killed. It then
// kills every browser and, once the driver has ended and can write no more, removes the folder.
const janitor = `trap '' HUP INT TERM
PATH=$PATH:/usr/bin:/bin
read _
rm -f "$1"/run-*
for file in "$1"/*/pid; do read pid <"$file" && kill -KILL "-$pid"; done
read driver <"$1/driver"
tries=100
while kill -0 "$driver" && [ $((tries -= 1)) -gt 0 ]; do sleep 0.05; done
rm -rf "$1" || { sleep 1; rm -rf "$1"; }`

// scratch is the folder that holds all that Playwright and its browsers write.
// Neither it nor they outlive deadzone.
type scratch struct {
	dir      string
	janitor  *exec.Cmd
	lifeline io.Closer
}

func newScratch() (_ *scratch, err error) {
	s := new(scratch)
	temp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp(temp, "deadzone-browser-"); err != nil {
		return nil, err
	}
	s.janitor = exec.Command("/bin/sh", "-c", janitor, "deadzone", s.dir)
	s.janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	for name, script := range wrappers {
		err = errors.Join(err, os.WriteFile(s.path(name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	if err == nil {
		s.lifeline, err = s.janitor.StdinPipe()
	}
	if err == nil {
		err = s.janitor.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	return s, nil
}

func (s *scratch) path(names ...string) string {
	return filepath.Join(s.dir, filepath.Join(names...))
}

// remove has the janitor do its work, while stopDriver ends what it waits for.
func (s *scratch) remove(stopDriver func() error) error {
	return errors.Join(s.lifeline.Close(), stopDriver(), s.janitor.Wait())
}
