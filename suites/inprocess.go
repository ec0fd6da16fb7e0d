package suites

import (
	"cmp"
	"context"
	"io"
	"log"
	"net/http"
	"strings"
	"sync"

	"github.com/deadzone/deadzone/suites/adapter"
)

const inProcess = "it runs inside this process; run it as a command to have it killed"

// HandlerClient is a Go client that runs in this process. open makes one instance.
func HandlerClient(name string, open func(Place) adapter.Handler) Client {
	return handlerClient{name, open}
}

type handlerClient struct {
	name string
	open func(Place) adapter.Handler
}

func (c handlerClient) Traits() Traits { return Traits{Name: c.name, CannotKill: inProcess} }

func (c handlerClient) Launch(ctx context.Context, place Place) (ClientInstance, error) {
	life, end := context.WithCancel(ctx)
	return &handlerInstance{handler: c.open(place), life: life, end: end}, nil
}

type handlerInstance struct {
	handler adapter.Handler
	life    context.Context
	end     context.CancelFunc
}

func (h *handlerInstance) Call(ctx context.Context, req adapter.Request) (adapter.Reply, error) {
	replies := make(chan adapter.Reply, 1)
	go func() { replies <- adapter.Answer(h.life, h.handler, req) }()
	select {
	case reply := <-replies:
		return reply, nil
	case <-ctx.Done():
		return adapter.Reply{}, context.Cause(ctx)
	}
}

func (h *handlerInstance) Kill() {
	h.end()
	h.handler.Close()
}

func (h *handlerInstance) Err() error { return nil }

// Scenarios that freeze are skipped, by CannotKill.
func (h *handlerInstance) Freeze() {}
func (h *handlerInstance) Thaw()   {}

// HandlerServer is a Go server that runs in this process. open makes one
// instance, which is closed at the end if it is an io.Closer.
func HandlerServer(name string, open func(context.Context, Place) (http.Handler, error)) Server {
	return handlerServer{Traits{Name: name, CannotKill: inProcess}, open}
}

type handlerServer struct {
	traits Traits
	open   func(context.Context, Place) (http.Handler, error)
}

func (s handlerServer) Traits() Traits { return s.traits }

func (s handlerServer) Launch(ctx context.Context, place Place) (ServerInstance, error) {
	listener, err := place.Network.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	handler, err := s.open(ctx, place)
	if err != nil {
		listener.Close()
		return nil, err
	}
	server := &http.Server{Handler: handler, ErrorLog: log.New(place.Log, "", 0)}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // it ends only by Close
	return steadyServer{"http://" + listener.Addr().String(), func() {
		server.Close()
		serving.Wait()
		if closer, ok := handler.(io.Closer); ok {
			closer.Close()
		}
	}}, nil
}

// steadyServer is an instance that never ends by itself.
type steadyServer struct {
	url  string
	kill func()
}

func (s steadyServer) URL() string { return s.url }
func (s steadyServer) Kill()       { s.kill() }
func (s steadyServer) Err() error  { return nil }

// RunningServer is a server that is already running at url, and perhaps at replicaURL too.
func RunningServer(url, replicaURL string) Server { return runningServer{url, replicaURL} }

type runningServer struct{ url, replicaURL string }

func (s runningServer) Traits() Traits {
	return Traits{Name: s.url, CannotKill: "it was already running; give server.command in place of server.url"}
}

func (s runningServer) Launch(_ context.Context, place Place) (ServerInstance, error) {
	url := s.url
	if place.Second {
		url = cmp.Or(s.replicaURL, url)
	}
	return steadyServer{strings.TrimSuffix(url, "/"), func() {}}, nil
}
