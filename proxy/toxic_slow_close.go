package proxy

// slowClose holds back the end of the stream.
type slowClose struct {
	Delay int64 `json:"delay"`
}

func (t *slowClose) validate() error { return checkAmount("delay", t.Delay) }

func (t *slowClose) run(s *stage) {
	for !s.in.empty() {
		if head := s.in.head(); head.end != notEnded {
			s.fire()
			if !s.reached(head.at.Add(milliseconds(t.Delay))) {
				return
			}
		}
		s.pass(s.in.pop())
	}
}
