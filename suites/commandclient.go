package suites

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/deadzone/deadzone/suites/adapter"
)

// MaxAdapterLine is the longest line that an adapter may answer with.
const MaxAdapterLine = 16 << 20

// CommandClient is a client whose adapter c starts.
func CommandClient(c Command) Client { return commandClient{c} }

type commandClient struct{ command Command }

func (c commandClient) Traits() Traits { return c.command.traits() }

func (c commandClient) Launch(_ context.Context, place Place) (ClientInstance, error) {
	p := &adapterProcess{replies: make(chan []byte, 1), log: place.Log}
	var err error
	if p.process, err = c.command.start(nil, p.readStdout, place.Log); err != nil {
		return nil, err
	}
	return p, nil
}

type adapterProcess struct {
	process
	log     io.Writer
	awaited atomic.Int64 // the seq whose reply is due, or 0
	replies chan []byte
}

// readStdout picks the awaited reply out of the adapter's output, and logs the rest.
func (p *adapterProcess) readStdout(stdout io.Reader) {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, MaxAdapterLine)
	for lines.Scan() {
		line := lines.Bytes()
		if re := gjson.GetBytes(line, "re"); re.Type == gjson.Number && re.Int() > 0 && json.Valid(line) && p.awaited.CompareAndSwap(re.Int(), 0) {
			p.replies <- bytes.Clone(line)
		} else {
			fmt.Fprintf(p.log, "%s\n", line)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		close(p.replies)
		copyTo(io.Discard)(stdout)
	}
}

func (p *adapterProcess) Call(ctx context.Context, req adapter.Request) (adapter.Reply, error) {
	line, err := json.Marshal(req)
	if err != nil {
		return adapter.Reply{}, err
	}
	p.awaited.Store(int64(req.Seq))
	// An adapter that does not read must not block us, and one that has gone is noticed below.
	go func() { _, _ = p.Stdin.Write(append(line, '\n')) }()

	select {
	case <-ctx.Done():
		return adapter.Reply{}, context.Cause(ctx)
	case answer, open := <-p.replies:
		if !open {
			return adapter.Reply{}, fmt.Errorf("it printed a line longer than the limit of %d MiB", MaxAdapterLine>>20)
		}
		return adapter.ParseReply(req.Op, answer)
	case <-p.Exited():
		if len(p.replies) > 0 {
			return adapter.ParseReply(req.Op, <-p.replies)
		}
		return adapter.Reply{}, fmt.Errorf("it ended (%w)", p.Ending())
	}
}
