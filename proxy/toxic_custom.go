package proxy

import (
	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"
)

// customChunk is the most that Toxiproxy hands a toxic at once. Its ChanReader
// loses bytes when a chunk is larger than the buffer that it is read into.
const customChunk = 32 << 10

// custom runs a toxic that was written for Toxiproxy and registered with
// toxics.Register. Those block on channels, so each gets a bridge.
type custom struct {
	toxic toxics.Toxic
}

func (t *custom) validate() error {
	if checked, ok := t.toxic.(interface{ Validate() error }); ok {
		return checked.Validate()
	}
	return nil
}

func (t *custom) run(s *stage) {
	if s.state == nil {
		b := &bridge{stage: s, results: queue{limit: stageLimit}, nudge: make(chan struct{}, 1)}
		s.state = b
		go b.serve(t)
	}
	b := s.state.(*bridge)
	if buffered, ok := t.toxic.(toxics.BufferedToxic); ok {
		s.in.limit = max(stageLimit, buffered.GetBufferSize()*customChunk)
	}
	if b.collect() {
		s.stop(hangUp)
	}
}

func (*custom) leave(s *stage) bool {
	b, started := s.state.(*bridge)
	if !started {
		return true
	}
	if b.collect() {
		s.stop(hangUp)
	}
	return b.finished && b.results.empty()
}

// A bridge feeds a stage's input to a custom toxic and takes in its output.
type bridge struct {
	stage *stage
	nudge chan struct{} // the stage has changed

	// Guarded by the conn's lock.
	results  queue
	finished bool
	hungUp   bool

	// Only serve's goroutine touches these.
	stub          *toxics.ToxicStub
	input, output chan *stream.StreamChunk
	offered       *stream.StreamChunk // out of the stage's input, not yet taken by the toxic
	end           ending              // once input is closed, why
	outputClosed  bool
}

// collect passes on the toxic's output, and reports whether it has closed the connection.
func (b *bridge) collect() (hungUp bool) {
	for !b.results.empty() && !b.stage.out.full() {
		b.stage.pass(b.results.pop())
	}
	b.wake()
	return b.hungUp && b.results.empty()
}

func (b *bridge) wake() {
	select {
	case b.nudge <- struct{}{}:
	default:
	}
}

// serve runs the toxic, again after each update, until it is removed or done.
func (b *bridge) serve(t *custom) {
	b.input, b.output = make(chan *stream.StreamChunk), make(chan *stream.StreamChunk)
	b.stub = toxics.NewToxicStub(b.input, b.output)
	if stateful, ok := t.toxic.(toxics.StatefulToxic); ok {
		b.stub.State = stateful.NewState()
	}
	s, c := b.stage, b.stage.link.conn
	removed := false
	for {
		interrupted := b.attend(t, t.toxic.Pipe)
		c.mu.Lock()
		t, removed = s.toxic.behaviour.(*custom), s.removed && interrupted
		again := interrupted && !removed && !c.closed && !b.outputClosed
		c.mu.Unlock()
		if !again {
			break
		}
	}
	if cleaner, ok := t.toxic.(toxics.CleanupToxic); ok && removed && !b.outputClosed {
		b.attend(nil, cleaner.Cleanup)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	b.finished = true
	switch {
	case b.end != notEnded:
		b.results.push(chunk{end: b.end})
	case b.outputClosed || !removed:
		b.hungUp = true
	case b.offered != nil:
		b.results.push(chunkOf(b.offered.Data))
	}
	c.advance()
}

// attend runs one call into the toxic, and reports whether it had to interrupt
// it. Only Pipe, for which t is given, is fed.
func (b *bridge) attend(t *custom, call func(*toxics.ToxicStub)) (interrupted bool) {
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		call(b.stub)
	}()
	for {
		input, output, interrupt := b.choices(t)
		select {
		case input <- b.offered:
			b.offered = nil
		case interrupt <- struct{}{}:
			interrupted = true
		case result := <-output:
			b.receive(result)
		case <-b.nudge:
		case <-returned:
			b.outputClosed = b.outputClosed || b.stub.Closed()
			return interrupted
		}
	}
}

// choices returns the channels that it makes sense to use now, and nil for the others.
func (b *bridge) choices(t *custom) (input, output chan *stream.StreamChunk, interrupt chan struct{}) {
	s, c := b.stage, b.stage.link.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if !b.outputClosed && (c.closed || !b.results.full()) {
		output = b.output
	}
	switch {
	case t == nil:
		return nil, output, nil
	case c.closed:
		b.closeInput(reset)
		return nil, output, b.stub.Interrupt
	case s.removed || s.toxic.behaviour != t:
		return nil, output, b.stub.Interrupt
	}
	if b.offered == nil && !s.in.empty() {
		if next := s.in.take(customChunk); next.end != notEnded {
			b.closeInput(next.end)
		} else {
			s.fire()
			b.offered = &stream.StreamChunk{Data: next.data, Timestamp: next.at}
		}
		c.advance()
	}
	if b.offered != nil {
		input = b.input
	}
	return input, output, nil
}

func (b *bridge) closeInput(why ending) {
	if b.end == notEnded {
		b.end = why
		close(b.input)
	}
}

func (b *bridge) receive(result *stream.StreamChunk) {
	if result == nil {
		b.outputClosed = true
		return
	}
	c := b.stage.link.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(result.Data) > 0 && !c.closed {
		b.results.push(chunkOf(result.Data))
		c.advance()
	}
}
