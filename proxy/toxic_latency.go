package proxy

import (
	"cmp"
	"time"
)

// latency delays each chunk from the moment it arrived, so delays overlap as on a long wire.
type latency struct {
	Latency int64 `json:"latency"`
	Jitter  int64 `json:"jitter"`
}

func (t *latency) validate() error {
	return cmp.Or(checkAmount("latency", t.Latency), checkAmount("jitter", t.Jitter))
}

func (*latency) window() int { return 64 << 20 }

func (t *latency) run(s *stage) {
	jitter := stateOf[struct {
		drawn bool
		share float64 // from -1 to 1, so that an update rescales a wait in progress
	}](s)
	for s.hasData() {
		s.fire()
		if !jitter.drawn {
			jitter.drawn, jitter.share = true, 2*s.rand.Float64()-1
		}
		delay := milliseconds(t.Latency) + time.Duration(jitter.share*float64(milliseconds(t.Jitter)))
		if !s.reached(s.in.head().at.Add(delay)) {
			return
		}
		jitter.drawn = false
		s.pass(s.in.pop())
	}
}

func milliseconds(n int64) time.Duration { return time.Duration(n) * time.Millisecond }
