package proxy

import "time"

// bandwidth lets bytes through at Rate KB/s, which is Rate bytes a millisecond.
// Zero holds them all, which is how Toxiproxy's users cut a connection.
type bandwidth struct {
	Rate int64 `json:"rate"`
}

func (t *bandwidth) validate() error { return checkAmount("rate", t.Rate) }

func (t *bandwidth) run(s *stage) {
	const pieceMilliseconds = 10
	line := stateOf[struct {
		busyUntil time.Time
		cut       bool
	}](s)
	if line.cut {
		line.busyUntil = s.now() // the time for which it was cut earns no burst
	}
	line.cut = t.Rate == 0
	for s.hasData() {
		s.fire()
		if line.cut {
			return
		}
		head := s.in.head()
		if line.busyUntil.Before(head.at) {
			line.busyUntil = head.at
		}
		size := min(int64(head.size), t.Rate*pieceMilliseconds)
		due := line.busyUntil.Add(milliseconds(size) / time.Duration(t.Rate))
		if !s.reached(due) {
			return
		}
		line.busyUntil = due
		s.pass(s.in.take(int(size)))
	}
}
