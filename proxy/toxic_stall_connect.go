package proxy

// stallConnect keeps a new client waiting for Delay before the upstream is
// dialled. Zero waits until the toxic is removed.
type stallConnect struct {
	Delay int64 `json:"delay"`
}

func (t *stallConnect) validate() error { return checkAmount("delay", t.Delay) }

func (t *stallConnect) run(s *stage) {
	c := s.link.conn
	if !c.dialled && (t.Delay == 0 || !s.reached(s.began.Add(milliseconds(t.Delay)))) {
		s.fire()
		c.stalled = true
	}
	s.passAll()
}
