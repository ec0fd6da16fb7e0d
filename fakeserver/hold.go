package fakeserver

import (
	"slices"
	"time"
)

// hold is a request or reply that waits to be let go.
type hold struct {
	writes  []Write
	proceed chan bool
}

func holdRequest(x *exchange) {
	if x.hold() {
		pass(x)
	} else {
		x.drop()
	}
}

func holdReply(x *exchange) {
	if reply := x.deliver(); x.hold() {
		x.send(reply)
	} else {
		x.drop()
	}
}

// deliverLate fails the client at once and keeps the request for later, as a
// gateway that has timed out does.
func deliverLate(x *exchange) {
	h := x.beginHold()
	x.drop()
	if x.awaitRelease(h) {
		x.deliver()
	}
}

// hold waits to be let go, and reports whether to go on rather than drop.
func (x *exchange) hold() bool { return x.awaitRelease(x.beginHold()) }

func (x *exchange) beginHold() *hold {
	h := &hold{writes: x.attempt.Writes, proceed: make(chan bool, 1)}
	x.note(func(a *Attempt, now time.Time) {
		a.Held = now
		if x.scripted.retired {
			// It was let go between being chosen and getting here.
			h.proceed <- !x.scripted.dropped
		} else {
			x.fake.holds = append(x.fake.holds, h)
		}
	})
	return h
}

func (x *exchange) awaitRelease(h *hold) bool {
	select {
	case proceed := <-h.proceed:
		return proceed
	case <-x.fake.ctx.Done():
		return false
	}
}

// Release lets the held requests and replies of a write go on their way, and
// ends the faults that held them. With AnyWrite it releases all that is held.
// It returns how many there were.
func (f *Fake) Release(write string) int { return f.letGo(write, true) }

// Drop is Release, except that what was held is lost.
func (f *Fake) Drop(write string) int { return f.letGo(write, false) }

func (f *Fake) letGo(write string, proceed bool) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.script {
		if actions[s.Do].holds && s.fired > 0 && !s.retired && (write == AnyWrite || write == s.Write) {
			s.retired, s.dropped = true, !proceed
		}
	}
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
