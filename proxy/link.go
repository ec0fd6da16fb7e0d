package proxy

import (
	"errors"
	"io"
	"slices"
	"time"
)

const (
	// outLimit is small because the destination's kernel does the buffering.
	outLimit = 8 << 10
	// turns bounds one advance, so that a busy connection cannot starve the rest.
	turns = 8
)

// A link carries one direction of a conn: from src, through a stage for each
// toxic, to dst.
type link struct {
	conn     *conn
	src, dst socket
	counters *counters
	stages   []*stage
	out      queue
	now      time.Time // when the stages last ran
	moved    bool      // something changed in this turn
	srcEnded bool
	ended    ending // what has come out of the last stage, after every byte
}

func (l *link) advance() {
	for range turns {
		l.moved = false
		l.fill()
		l.runStages()
		l.flush()
		if !l.moved {
			return
		}
	}
	l.conn.wakeAt(time.Now())
}

// fill reads once, if there is room all the way along.
func (l *link) fill() {
	if l.srcEnded {
		return
	}
	// With nowhere to go, bytes are still read: their sender may not turn to
	// reading, and so learn of the end, until it has written them all.
	pointless := l.ended != notEnded || l.dst.failed()
	entry, mayPipe := &l.out, !pointless
	for _, s := range slices.Backward(l.stages) {
		if s.in.full() && !pointless {
			return
		}
		entry, mayPipe = &s.in, mayPipe && s.leavesChunksWhole()
	}
	if l.out.full() && !pointless {
		return
	}

	c, err := l.src.read(mayPipe)
	switch {
	case err == nil:
		l.counters.received.Add(int64(c.size))
	case errors.Is(err, errNotYet):
		return
	case errors.Is(err, io.EOF):
		c.end, l.srcEnded = fin, true
	default:
		c.end, l.srcEnded = reset, true
	}
	l.moved = true
	if pointless {
		c.recycle()
		return
	}
	if len(l.stages) > 0 {
		c.compact()
		c.at = time.Now()
	}
	entry.push(c)
}

func (l *link) runStages() {
	if len(l.stages) == 0 {
		return
	}
	l.now = time.Now()
	for i := 0; i < len(l.stages); i++ {
		s := l.stages[i]
		s.out = &l.out
		if i+1 < len(l.stages) {
			s.out = &l.stages[i+1].in
		}
		gone := s.advance()
		s.account()
		if gone {
			l.stages = slices.Delete(l.stages, i, i+1)
			l.moved = true
			i--
		}
	}
}

func (l *link) flush() {
	for !l.out.empty() {
		if l.ended != notEnded || l.dst.failed() {
			l.out.discard()
			return
		}
		head := l.out.head()
		if head.end != notEnded {
			if !l.sendEnd(head.end) {
				return
			}
			l.ended = l.out.pop().end
			continue
		}
		n, err := l.dst.write(head)
		if errors.Is(err, errNotYet) {
			return
		}
		l.moved = true
		l.counters.sent.Add(int64(n))
		if err == nil {
			sent := l.out.take(n)
			sent.recycle()
		}
	}
}

// sendEnd sends a FIN where closing the connection is not about to, and
// reports false if that has to wait.
func (l *link) sendEnd(end ending) bool {
	otherEnded := l.conn.up.ended == fin || l.conn.down.ended == fin
	switch {
	case end == fin && !otherEnded:
		return l.dst.closeWrite()
	case end == hangUp:
		l.dst.closeWrite() // ahead of the RST that closing on unread bytes causes
	}
	return true
}

// unpipe lets any toxic work on the bytes that the link already holds.
func (l *link) unpipe() {
	l.out.unpipe()
	for _, s := range slices.Backward(l.stages) {
		s.in.unpipe()
	}
}

func (l *link) discard() {
	l.out.discard()
	for _, s := range l.stages {
		s.in.discard()
		s.account()
		if b, ok := s.state.(*bridge); ok {
			b.wake()
		}
	}
}
