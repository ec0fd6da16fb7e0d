package fakeserver

import (
	"slices"
	"time"
)

// MaxHeld is how many requests and replies are held at once. One more, and the oldest is dropped.
const MaxHeld = 10_000

// hold is a request or reply that waits to be let go. It exists from the moment
// its fault is chosen, so that a Release cannot slip in before the wait begins.
type hold struct {
	writes  []Write
	begun   bool
	proceed chan bool
}

func holdRequest(x *exchange) {
	x.beginHold()
	if x.awaitRelease() {
		pass(x)
		return
	}
	x.forgoDelivery()
	x.drop()
}

func holdReply(x *exchange) {
	reply := x.deliver()
	x.beginHold()
	if x.awaitRelease() {
		x.send(reply)
		return
	}
	x.drop()
}

// deliverLate fails the client at once and keeps the request for later, as a
// gateway that has timed out does.
func deliverLate(x *exchange) {
	x.beginHold()
	x.drop()
	if x.awaitRelease() {
		x.deliver()
	}
}

// newHold is called under f.mu.
func (f *Fake) newHold(writes []Write) *hold {
	if len(f.holds) == MaxHeld {
		f.holds[0].proceed <- false
		f.holds = slices.Delete(f.holds, 0, 1)
	}
	h := &hold{writes: writes, proceed: make(chan bool, 1)}
	f.holds = append(f.holds, h)
	return h
}

func (x *exchange) beginHold() {
	x.note(func(a *Attempt, now time.Time) { a.Held, x.hold.begun = now, true })
}

// awaitRelease reports whether to go on rather than drop.
func (x *exchange) awaitRelease() bool {
	select {
	case proceed := <-x.hold.proceed:
		return proceed
	case <-x.fake.ctx.Done():
		return false
	}
}

// Release lets the held requests and replies of a write go on their way, and
// ends the faults for that write that held them. With AnyWrite it releases all
// that is held, and ends every hold that has fired. It returns how many there were.
func (f *Fake) Release(write string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.letGo(write, true)
}

// Drop is Release, except that what was held is lost.
func (f *Fake) Drop(write string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.letGo(write, false)
}

// letGo is called under f.mu.
func (f *Fake) letGo(write string, proceed bool) int {
	for _, s := range f.script.live {
		if s.action.holds && s.Fired > 0 && (write == AnyWrite || write == s.Write) {
			s.retired = true
		}
	}
	f.script.prune()
	held := len(f.holds)
	f.holds = slices.DeleteFunc(f.holds, func(h *hold) bool {
		if write != AnyWrite && !slices.ContainsFunc(h.writes, func(w Write) bool { return w.Tracer == write }) {
			return false
		}
		h.proceed <- proceed
		return true
	})
	return held - len(f.holds)
}
