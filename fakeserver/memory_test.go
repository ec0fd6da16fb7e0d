package fakeserver_test

import (
	"context"
	"fmt"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/internal/pipenet"
)

// pipes is a network in memory. Its listeners are all made before the first dial.
type pipes map[string]*pipenet.Listener

func (p pipes) listen(string, string) (net.Listener, error) {
	addr := fmt.Sprint("memory:", len(p)+1)
	p[addr] = pipenet.Listen(addr)
	return p[addr], nil
}

func (p pipes) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	return p[addr].Dial(ctx, network, addr)
}

func inMemory(t *testing.T, faults ...Fault) *world {
	network := pipes{}
	return newWorld(t, fakeserver.Config{Listen: network.listen, Dial: network.dial}, faults...)
}

func TestDelaysKeepVirtualTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := inMemory(t, fakeserver.Delay(time.Hour), Fault{Do: fakeserver.DoDelayReply, For: fakeserver.Duration(time.Minute)})
		assert.Equal(t, []int{201, 201}, w.statuses(2))
		request, reply := w.ended(1), w.ended(2)
		assert.Equal(t, time.Hour, request.Forwarded.Sub(request.Received))
		assert.Zero(t, reply.Server.At.Sub(reply.Received))
		assert.Equal(t, time.Minute, reply.Reply.At.Sub(reply.Server.At))
	})
}

func TestEveryFaultEndsUnderVirtualTime(t *testing.T) {
	for _, name := range fakeserver.DoPass.Choices() {
		synctest.Test(t, func(t *testing.T) {
			fault := Fault{Do: fakeserver.Action(name)}
			switch fault.Do {
			case fakeserver.DoAnswer, fakeserver.DoReplaceReply:
				fault.Status = 503
			case fakeserver.DoDelay, fakeserver.DoDelayReply:
				fault.For = fakeserver.Duration(time.Hour)
			}
			w := inMemory(t, fault)
			w.client.Timeout = time.Minute
			w.post(bodyA)
			w.Heal()
			assert.NotNil(t, w.ended(1).Fault, name)
			assert.Equal(t, 201, w.post(bodyA).status, name)
		})
	}
}

func TestCloseDoesNotWaitForAClientThatReadsNothing(t *testing.T) {
	for _, fault := range []Fault{fakeserver.DropReply(), fakeserver.Pass()} {
		synctest.Test(t, func(t *testing.T) {
			network := pipes{}
			w := newWorld(t, fakeserver.Config{Listen: network.listen, Dial: network.dial}, fault)
			conn, _ := network.dial(t.Context(), "", w.Addr())
			fmt.Fprint(conn, rawPost(bodyA))
			synctest.Wait()
			w.Close()
			assert.NotZero(t, w.Journal()[0].Ended)
		})
	}
}

func TestPastTheLimitTheOldestHoldIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := inMemory(t, fakeserver.Hold(), always(Fault{Do: fakeserver.DoDeliverLate}))
		oldest := w.postHeld(1, bodyA)
		for range fakeserver.MaxHeld {
			w.post("")
		}
		assert.Error(t, (<-oldest).err)
		assert.Equal(t, fakeserver.MaxHeld, w.Drop(fakeserver.AnyWrite))
	})
}
