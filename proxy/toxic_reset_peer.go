package proxy

// resetPeer holds up the stream at its next byte or its end, and resets the
// connection Timeout later.
type resetPeer struct {
	Timeout int64 `json:"timeout"`
}

func (t *resetPeer) validate() error { return checkAmount("timeout", t.Timeout) }

func (t *resetPeer) run(s *stage) {
	if !s.in.empty() && s.reached(s.in.head().at.Add(milliseconds(t.Timeout))) {
		s.stop(reset)
	}
}
