package suites

import (
	"cmp"
	"context"
	"errors"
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
	if err := awaitFreePort(ctx, place); err != nil {
		return nil, err
	}
	p, err := s.command.start([]string{"PORT=" + strconv.Itoa(place.Port), "DEADZONE_DIR=" + place.Dir, "DEADZONE_NOTIFY_URL=" + place.NotifyURL}, copyTo(place.Log), place.Log)
	if err != nil {
		return nil, err
	}
	late := time.After(place.StartWait)
	for pause := time.Millisecond; ; pause = min(pause*5/4, 50*time.Millisecond) {
		if addr := listening(ctx, place); addr != "" {
			return serverProcess{p, addr}, nil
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

// listening is the address at which the place's port accepts, or empty. A server
// that listens on "localhost" may have taken either family.
func listening(ctx context.Context, place Place) string {
	for _, host := range []string{"127.0.0.1", "::1"} {
		addr := net.JoinHostPort(host, strconv.Itoa(place.Port))
		if conn, err := place.Network.Dial(ctx, "tcp", addr); err == nil {
			conn.Close()
			return addr
		}
	}
	return ""
}

// awaitFreePort keeps an earlier launch, dying or out of the kill's reach, from passing for the next.
func awaitFreePort(ctx context.Context, place Place) error {
	for late := time.Now().Add(min(place.StartWait, 5*time.Second)); listening(ctx, place) != ""; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(late) {
			return errors.New("its last launch outlived its kill, and still listens on $PORT: stop it, and have the command run the server itself, " +
				"not through setsid or a container; or start it yourself and give server.url")
		}
	}
	return nil
}
