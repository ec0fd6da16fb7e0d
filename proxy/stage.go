package proxy

import (
	"math/rand/v2"
	"time"
)

// A behaviour is a type of toxic: a struct of its attributes, shared by every
// connection and never changed.
type behaviour interface {
	validate() error
	// run moves whatever is due from the stage's input to its output, without blocking.
	run(s *stage)
}

// A leaver has something to do when its toxic is removed. The stage stays in
// the link until leave reports true.
type leaver interface {
	leave(s *stage) bool
}

// A delayLine never cuts, drops or reads a chunk, so the bytes can stay in the
// kernel, and it may hold as many as its window.
type delayLine interface {
	window() int
}

const (
	stageLimit = 256 << 10
	// Once a proxy's stages hold this much between them, delay lines get no more than other stages.
	sharedLimit = 512 << 20
)

// A stage is one toxic at work on one link.
type stage struct {
	*attachment
	link    *link
	in      queue
	out     *queue
	rand    *rand.Rand
	began   time.Time
	state   any // the behaviour's own; see stateOf
	counted int // its part of the proxy's held bytes
	stopped bool
}

// stateOf returns what a behaviour remembers about this link. It outlives
// updates to the toxic's attributes.
func stateOf[T any](s *stage) *T {
	if s.state == nil {
		s.state = new(T)
	}
	return s.state.(*T)
}

// advance runs the stage, and reports whether it has left the link. What a
// leaving stage still holds goes on at once and in order.
func (s *stage) advance() (gone bool) {
	switch {
	case s.stopped:
		s.in.discard()
		return s.removed
	case !s.removed:
		s.toxic.behaviour.run(s)
		return false
	}
	if b, ok := s.toxic.behaviour.(leaver); ok && !b.leave(s) {
		return false
	}
	s.passAll()
	return true
}

// account adds what the stage holds to the proxy's total, and sets its limit by that.
func (s *stage) account() {
	total := s.link.conn.proxy.held.Add(int64(s.in.weight - s.counted))
	s.counted = s.in.weight
	if line, ok := s.toxic.behaviour.(delayLine); ok {
		s.in.limit = stageLimit
		if total < sharedLimit {
			s.in.limit = line.window()
		}
	}
}

func (s *stage) leavesChunksWhole() bool {
	_, ok := s.toxic.behaviour.(delayLine)
	return ok
}

func (s *stage) now() time.Time { return s.link.now }

// reached reports whether t has come. If not, the stage runs again at t.
func (s *stage) reached(t time.Time) bool {
	if s.now().Before(t) {
		s.link.conn.wakeAt(t)
		return false
	}
	return true
}

// hasData reports whether bytes are next. The end of the stream is passed on.
func (s *stage) hasData() bool {
	if !s.in.empty() && s.in.head().end != notEnded {
		s.pass(s.in.pop())
	}
	return !s.in.empty()
}

func (s *stage) pass(c chunk) {
	c.at = s.now()
	s.out.push(c)
	s.link.moved = true
}

func (s *stage) passAll() {
	for !s.in.empty() {
		s.pass(s.in.pop())
	}
}

func (s *stage) drop() {
	s.in.pop()
	s.link.moved = true
}

// stop ends the connection, after the bytes that the stage has already passed.
func (s *stage) stop(how ending) {
	s.fire()
	s.stopped = true
	s.in.discard()
	s.pass(chunk{end: how})
}

// spread returns a number from -limit to limit.
func (s *stage) spread(limit int64) int64 { return s.rand.Int64N(2*limit+1) - limit }
