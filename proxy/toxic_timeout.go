package proxy

// timeout swallows all data, and hangs up after Timeout. Zero waits until the toxic is removed.
type timeout struct {
	Timeout int64 `json:"timeout"`
}

func (t *timeout) validate() error { return checkAmount("timeout", t.Timeout) }

func (t *timeout) run(s *stage) {
	for s.hasData() {
		s.fire()
		s.drop()
	}
	if t.Timeout > 0 && s.reached(s.began.Add(milliseconds(t.Timeout))) {
		s.stop(hangUp)
	}
}

// leave hangs up, because a stream with a hole in it must not carry on.
func (*timeout) leave(s *stage) bool {
	s.in.discard()
	s.pass(chunk{end: hangUp})
	return true
}
