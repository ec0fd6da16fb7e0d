// Package suites is the engine: it runs scenarios against a client and a
// server, records what happens, and has the rules judge it.
package suites

import (
	"context"
	"io"
	"net"
	"time"

	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/history"
)

// Target is what a suite tests: two ends, and the config that says how they speak.
type Target struct {
	Config config.Config
	Client Client
	Server Server
}

// Client is a client under test: a child process, a page or Go code. One that
// is an io.Closer is closed with the suite.
type Client interface {
	Traits() Traits
	// Launch starts one instance. The engine then sends it start. ctx ends with the scenario.
	Launch(ctx context.Context, place Place) (ClientInstance, error)
}

// Witness is a Client that can show more of a failure than its log.
type Witness interface {
	// SaveArtifacts is called while the scenario's instances still run, and returns the files that it wrote.
	SaveArtifacts(place Place) ([]string, error)
}

// Skipper is a Client whose clock jumps over its long waits.
type Skipper interface {
	// Skips lists the jumps so far, while the scenario's instances still run.
	Skips(place Place) []history.Skip
}

// ClientInstance is one running instance of a client.
type ClientInstance interface {
	Instance
	// Call returns the reply to req, or an error if the instance ends or ctx does.
	// Calls never overlap.
	Call(ctx context.Context, req adapter.Request) (adapter.Reply, error)
	Freeze()
	Thaw()
}

// Tab is a ClientInstance that can end in two more ways. Each returns once the page is gone.
type Tab interface {
	CloseTab()
	CrashTab()
}

// Server is a server under test.
type Server interface {
	Traits() Traits
	// Launch starts one instance, and returns once it accepts connections.
	Launch(ctx context.Context, place Place) (ServerInstance, error)
}

// ServerInstance is one running instance of a server.
type ServerInstance interface {
	Instance
	URL() string
}

// Instance is a running client or server.
type Instance interface {
	// Kill ends it with no chance to tidy up, and returns once it is gone.
	Kill()
	// Err is how it ended, or nil while it runs.
	Err() error
}

// Traits are what the engine must know about an end before it launches it.
type Traits struct {
	Name string // for reports
	// CannotKill says why scenarios that kill or freeze it must be skipped; empty if they can run.
	CannotKill string
	// Browser marks a client that is a page, and so needs CORS.
	Browser bool
	// Parallel is how many scenarios a heavy client can bear at once. The default is DefaultParallel.
	Parallel int
	// TimeoutMS is the least timeout that a slow client is advised to use.
	TimeoutMS int
	// Wire is whose protocol a server speaks.
	Wire Wire
}

// Wire is whose protocol a server speaks.
type Wire int

// The protocols.
const (
	// OwnWire is the config's dialect.
	OwnWire Wire = iota
	// ReferenceWire is the reference's, into which a client's dialect is translated.
	ReferenceWire
	// StandInWire is whatever the client sends; there is no server to judge.
	StandInWire
)

// Place is where an instance runs. It is the same at each launch in a scenario.
type Place struct {
	Scenario string // its name, or "preflight"
	Dir      string
	Log      io.Writer
	Network  Network
	// Disturbed says that the scenario kills or freezes this end, or runs two of it.
	Disturbed bool
	// Second marks the second client, or the server's replica.
	Second bool

	// For a server:
	Port      int
	NotifyURL string // empty when notifications are off
	StartWait time.Duration
}

// Network is how a suite listens and dials. The zero value is TCP; another
// lets a whole scenario run in memory.
type Network struct {
	Listen func(network, addr string) (net.Listener, error)
	Dial   func(ctx context.Context, network, addr string) (net.Conn, error)
}

func (n Network) orTCP() Network {
	if n.Listen == nil {
		return Network{Listen: net.Listen, Dial: new(net.Dialer).DialContext}
	}
	return n
}
