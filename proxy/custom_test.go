package proxy_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/proxy"
)

func init() {
	toxics.Register("label", new(labelToxic))
	toxics.Register("copy", new(copyToxic))
	toxics.Register("their_limit", new(toxics.LimitDataToxic))
	toxics.Register("their_timeout", new(toxics.TimeoutToxic))
}

// labelToxic numbers each chunk, and signs off when it is removed.
type labelToxic struct {
	Label string `json:"label"`
}

func (*labelToxic) NewState() any { return new(int) }

func (l *labelToxic) Validate() error {
	if l.Label == "" {
		return errors.New("label is empty")
	}
	return nil
}

func (l *labelToxic) Pipe(stub *toxics.ToxicStub) {
	for count := stub.State.(*int); ; {
		select {
		case <-stub.Interrupt:
			return
		case c := <-stub.Input:
			if c == nil {
				stub.Close()
				return
			}
			*count++
			stub.Output <- &stream.StreamChunk{Data: fmt.Appendf(nil, "%s%d:%s", l.Label, *count, c.Data)}
		}
	}
}

func (*labelToxic) Cleanup(stub *toxics.ToxicStub) {
	stub.Output <- &stream.StreamChunk{Data: []byte("bye")}
}

// copyToxic changes nothing, through Toxiproxy's reader and writer.
type copyToxic struct{}

func (*copyToxic) Pipe(stub *toxics.ToxicStub) {
	reader := stream.NewChanReader(stub.Input)
	reader.SetInterrupt(stub.Interrupt)
	if _, err := io.CopyBuffer(stream.NewChanWriter(stub.Output), reader, make([]byte, 32<<10)); err == nil {
		stub.Close()
	}
}

func TestCustomToxic(t *testing.T) {
	assert.ErrorContains(t, toxic("label", nil).Validate(), "label is empty")
	eachDriver(t, func(t *testing.T, config proxy.Config) {
		w := newWorld(t, config, toxic("label", attrs{"label": "a"}))
		client, server := w.connect()
		send(t, server, "x")
		expect(t, client, "a1:x")

		require.NoError(t, w.UpdateToxic("label", nil, attrs{"label": "b"}))
		send(t, server, "y")
		expect(t, client, "b2:y")

		require.NoError(t, w.RemoveToxic("label"))
		send(t, server, "z")
		expect(t, client, "byez")
		assert.Equal(t, 1, w.Fired("label"))
	})
}

func TestCustomToxicKeepsTheEnding(t *testing.T) {
	w := newWorld(t, proxy.Config{}, toxic("copy", nil))
	client, server := w.connect()
	require.NoError(t, server.CloseWrite())
	untilClosed(t, client, "")
	crossing(t, client, server, "still open")

	client, server = w.connect()
	crossing(t, server, client, "then a reset")
	require.NoError(t, server.SetLinger(0))
	server.Close()
	requireReset(t, client)
}

func TestToxiproxysOwnToxicsRunAsCustomOnes(t *testing.T) {
	w := newWorld(t, proxy.Config{}, toxic("their_limit", attrs{"bytes": 3}))
	client, server := w.connect()
	send(t, server, "abcdef")
	untilClosed(t, client, "abc")

	w = newWorld(t, proxy.Config{}, toxic("their_timeout", nil))
	client, server = w.connect()
	send(t, server, "lost")
	eventually(t, func() bool { return w.Fired("their_timeout") == 1 })
	w.ClearToxics()
	untilClosed(t, client, "")
}

func TestCustomToxicGetsChunksThatItsReaderCanHold(t *testing.T) {
	inMemory(t, 0, func(t *testing.T, w *memoryWorld) {
		w.add(toxic("label", attrs{"label": "#"}))
		client, server := w.connect()
		send(t, server, strings.Repeat("x", 100_000))
		server.Close()
		got, err := io.ReadAll(client)
		require.NoError(t, err)
		assert.Equal(t, 100_000, strings.Count(string(got), "x"))
		for chunk := range strings.SplitSeq(string(got), "#") {
			assert.LessOrEqual(t, strings.Count(chunk, "x"), 32<<10)
		}
	})
}
