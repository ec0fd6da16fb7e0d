// Package child runs a program under test in a process group of its own, so
// that the program and all it started can be killed or frozen as one.
package child

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// guard leaves a watcher in the group, which kills the group when descriptor 3
// closes. So the group dies even if deadzone is itself killed, and the group's
// id stays ours until we kill it.
const guard = `{ trap '' HUP INT TERM; read _ <&3; kill -KILL 0; } </dev/null >/dev/null 2>&1 &
exec "$@" 3<&-`

// Spec describes a program to start.
type Spec struct {
	Argv []string
	Dir  string
	Env  []string // added to our own
	// Stdout and Stderr each consume their stream until it ends.
	Stdout, Stderr func(io.Reader)
}

// Process is a running process group.
type Process struct {
	Stdin *os.File

	pid    int
	exited chan struct{}
	status error

	mu   sync.Mutex
	dead bool
}

// Start starts the program.
func Start(spec Spec) (_ *Process, err error) {
	var ours, theirs [4]*os.File // stdin, stdout, stderr, and the guard's lifeline
	defer func() {
		closeAll(theirs[:])
		if err != nil {
			closeAll(ours[:])
		}
	}()
	for fd := range ours {
		if ours[fd], theirs[fd], err = os.Pipe(); err != nil {
			return nil, err
		}
		if fd == 0 || fd == 3 {
			ours[fd], theirs[fd] = theirs[fd], ours[fd]
		}
	}
	cmd := exec.Command("/bin/sh", append([]string{"-c", guard, "deadzone"}, spec.Argv...)...)
	cmd.Dir = spec.Dir
	cmd.Env = append(cmd.Environ(), spec.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = theirs[0], theirs[1], theirs[2], theirs[3:]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	p := &Process{Stdin: ours[0], pid: cmd.Process.Pid, exited: make(chan struct{})}
	var reading sync.WaitGroup
	reading.Go(func() { spec.Stdout(ours[1]) })
	reading.Go(func() { spec.Stderr(ours[2]) })
	go func() {
		p.status = cmd.Wait()
		p.signal(syscall.SIGKILL)
		// The pipes end when the whole group is gone, and with it its locks and
		// ports. The deadline is for a daemon that left the group.
		for _, pipe := range ours[1:3] {
			_ = pipe.SetReadDeadline(time.Now().Add(2 * time.Second))
		}
		reading.Wait()
		closeAll(ours[:])
		close(p.exited)
	}()
	return p, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (p *Process) signal(sig syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.dead {
		for _, group := range append([]int{p.pid}, groupsUnder(p.pid)...) {
			_ = syscall.Kill(-group, sig) // it fails only if the group is already gone
		}
		p.dead = sig == syscall.SIGKILL
	}
}

// Kill sends the group SIGKILL and waits until it is gone.
func (p *Process) Kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

// Freeze stops the group where it stands.
func (p *Process) Freeze() { p.signal(syscall.SIGSTOP) }

// Thaw lets a frozen group go on.
func (p *Process) Thaw() { p.signal(syscall.SIGCONT) }

// Exited is closed once the program has ended and its output has been read.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Wait waits for the program to end, and returns nil if its status was 0.
func (p *Process) Wait() error {
	<-p.exited
	return p.status
}

// Ending describes how a program that should have kept running ended.
func (p *Process) Ending() error {
	if err := p.Wait(); err != nil {
		return err
	}
	return errors.New("exit status 0")
}
