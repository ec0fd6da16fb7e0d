package suites

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/deadzone/deadzone/suites/internal/child"
)

// Command is a program to run as a child process.
type Command struct {
	Name string // for reports; the default is the arguments
	Argv []string
	Dir  string
	Env  []string // added to this process's own
}

// Shell is a command line, run by the shell in dir.
func Shell(line, dir string) Command {
	return Command{Name: line, Argv: []string{"/bin/sh", "-c", line}, Dir: dir}
}

func (c Command) traits() Traits { return Traits{Name: cmp.Or(c.Name, strings.Join(c.Argv, " "))} }

func (c Command) start(env []string, stdout func(io.Reader), log io.Writer) (process, error) {
	p, err := child.Start(child.Spec{Argv: c.Argv, Dir: c.Dir, Env: append(env, c.Env...), Stdout: stdout, Stderr: copyTo(log)})
	return process{p}, err
}

func copyTo(w io.Writer) func(io.Reader) {
	return func(r io.Reader) { _, _ = io.Copy(w, r) } // the stream only ever ends with its process
}

// process is a child process as an Instance.
type process struct{ *child.Process }

func (p process) Err() error {
	select {
	case <-p.Exited():
		return p.Ending()
	default:
		return nil
	}
}

// CommandServer is a server that c starts, given PORT and DEADZONE_DIR.
func CommandServer(c Command) Server { return commandServer{c} }

type commandServer struct{ command Command }

func (s commandServer) Traits() Traits { return s.command.traits() }

type serverProcess struct {
	process
	addr string
}

func (p serverProcess) URL() string { return "http://" + p.addr }

func (s commandServer) Launch(ctx context.Context, place Place) (ServerInstance, error) {
	port := strconv.Itoa(place.Port)
	p, err := s.command.start([]string{"PORT=" + port, "DEADZONE_DIR=" + place.Dir, "DEADZONE_NOTIFY_URL=" + place.NotifyURL}, copyTo(place.Log), place.Log)
	if err != nil {
		return nil, err
	}
	late := time.After(place.StartWait)
	for pause := time.Millisecond; ; pause = min(pause*5/4, 50*time.Millisecond) {
		// A server that listens on "localhost" may have taken either family.
		for _, host := range []string{"127.0.0.1", "::1"} {
			if conn, err := place.Network.Dial(ctx, "tcp", net.JoinHostPort(host, port)); err == nil {
				conn.Close()
				return serverProcess{p, net.JoinHostPort(host, port)}, nil
			}
		}
		select {
		case <-time.After(pause):
			continue
		case <-p.Exited():
			err = fmt.Errorf("it ended (%w) before it listened on $PORT", p.Ending())
		case <-late:
			err = fmt.Errorf("it did not listen on $PORT within %s; if it is only slow, set server.timing.start_ms", place.StartWait)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		p.Kill()
		return nil, err
	}
}
