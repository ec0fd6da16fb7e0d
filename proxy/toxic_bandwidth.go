package proxy

import "time"

// bandwidth lets bytes through at Rate KB/s, which is Rate bytes a millisecond.
// Zero is no limit.
type bandwidth struct {
	Rate int64 `json:"rate"`
}

func (t *bandwidth) validate() error { return checkAmount("rate", t.Rate) }

func (t *bandwidth) run(s *stage) {
	if t.Rate == 0 {
		s.passAll()
		return
	}
	const pieceMilliseconds = 10
	busyUntil := stateOf[time.Time](s)
	for s.hasData() {
		s.fire()
		head := s.in.head()
		if busyUntil.Before(head.at) {
			*busyUntil = head.at
		}
		size := min(int64(head.size), t.Rate*pieceMilliseconds)
		due := busyUntil.Add(milliseconds(size) / time.Duration(t.Rate))
		if !s.reached(due) {
			return
		}
		*busyUntil = due
		s.pass(s.in.take(int(size)))
	}
}
