package deadzonetest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing/synctest"

	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/internal/memnet"
)

// machine is where the ends of one simulated scenario after another run.
type machine struct {
	network   memnet.Network
	addresses [2]string // of the server and its replica, which outlast a kill
	// broken is why a kill was not the crash that it should have been.
	broken error
	// clientRan and clientDialled show a client that goes round the simulated network.
	clientRan     bool
	clientDialled atomic.Bool
}

func newMachine() *machine {
	m := new(machine)
	m.addresses = [2]string{m.network.FreeAddress(), m.network.FreeAddress()}
	return m
}

// process is a Go value that is killed as a process would be.
type process struct {
	machine  *machine
	host     *memnet.Host
	dir      string
	scenario context.Context
	dead     atomic.Bool
}

// start gives a place its own sockets, so that a kill can cut them all.
func (m *machine) start(scenario context.Context, place *suites.Place) *process {
	p := &process{machine: m, host: m.network.Program(), dir: place.Dir, scenario: scenario}
	place.Network = suites.Network{Listen: p.host.Listen, Dial: p.host.Dial}
	return p
}

// crash ends the process between two of its steps. Goroutines cannot be killed,
// so it is asked to stop, but whatever it does from then on is thrown away: its
// sockets are gone, and its folder is replaced by a copy from before.
func (p *process) crash(stop func()) {
	if p.scenario.Err() != nil { // only tidying up
		p.host.Kill()
		stop()
		return
	}
	synctest.Wait()
	asItWas := p.dir + ".killed"
	err := os.CopyFS(asItWas, os.DirFS(p.dir))
	p.dead.Store(true)
	p.host.Kill()
	stop()
	synctest.Wait()
	if err = errors.Join(err, os.RemoveAll(p.dir), os.Rename(asItWas, p.dir)); err != nil {
		p.machine.broken = fmt.Errorf("a kill could not be simulated: %w", err)
	}
}

type simulatedClient struct {
	suites.Client
	machine *machine
}

func (c simulatedClient) Traits() suites.Traits { return killable(c.Client.Traits()) }

func killable(traits suites.Traits) suites.Traits {
	if traits.Wire != suites.StandInWire {
		traits.CannotKill = ""
	}
	return traits
}

func (c simulatedClient) Launch(ctx context.Context, place suites.Place) (suites.ClientInstance, error) {
	p := c.machine.start(ctx, &place)
	c.machine.clientRan = true
	place.Network.Dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
		c.machine.clientDialled.Store(true)
		return p.host.Dial(ctx, network, addr)
	}
	instance, err := c.Client.Launch(ctx, place)
	return clientProcess{instance, p}, err
}

type clientProcess struct {
	suites.ClientInstance
	*process
}

func (c clientProcess) Kill() { c.crash(c.ClientInstance.Kill) }

// Call drops an answer given after the kill, which would be a promise that the copy cannot keep.
func (c clientProcess) Call(ctx context.Context, req adapter.Request) (adapter.Reply, error) {
	if req.Op == adapter.OpStatus {
		synctest.Wait() // or what a look shows would be up to the scheduler, and a saved file might not repeat
	}
	reply, err := c.ClientInstance.Call(ctx, req)
	if c.dead.Load() {
		return adapter.Reply{}, errors.New("killed")
	}
	return reply, err
}

type simulatedServer struct {
	suites.Server
	machine *machine
}

func (s simulatedServer) Traits() suites.Traits { return killable(s.Server.Traits()) }

func (s simulatedServer) Launch(ctx context.Context, place suites.Place) (suites.ServerInstance, error) {
	p, address := s.machine.start(ctx, &place), s.machine.addresses[0]
	if place.Second {
		address = s.machine.addresses[1]
	}
	place.Network.Listen = func(network, _ string) (net.Listener, error) { return p.host.Listen(network, address) }
	place.Disturbed = false // which would ask the reference for a real process
	instance, err := s.Server.Launch(ctx, place)
	return serverProcess{instance, p}, err
}

type serverProcess struct {
	suites.ServerInstance
	*process
}

func (s serverProcess) Kill() { s.crash(s.ServerInstance.Kill) }
