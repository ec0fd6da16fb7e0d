package proxy

// noop changes nothing, and so counts the connections that carry data.
type noop struct{}

func (*noop) validate() error { return nil }

func (*noop) run(s *stage) {
	for s.hasData() {
		s.fire()
		s.pass(s.in.pop())
	}
}
