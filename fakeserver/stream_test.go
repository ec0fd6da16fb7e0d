package fakeserver_test

import (
	"bufio"
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/fakeserver"
)

func noise(n int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), n) }

func checksum(r io.Reader) string {
	sum := crc32.NewIEEE()
	n, err := io.Copy(sum, r)
	return fmt.Sprint(n, sum.Sum32(), err)
}

func TestLargeBodiesStreamInLittleMemory(t *testing.T) {
	const size = 80 << 20
	w := behind(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Got", checksum(r.Body))
		w.Header().Set("Content-Length", fmt.Sprint(size))
		_, _ = io.Copy(w, noise(size))
	})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	resp, err := w.client.Do(w.request(http.MethodPut, "/", noise(size)))
	require.NoError(t, err)
	defer resp.Body.Close()
	got := checksum(resp.Body)
	runtime.ReadMemStats(&after)

	want := checksum(noise(size))
	assert.Equal(t, want, got)
	assert.Equal(t, want, resp.Header.Get("Got"))
	assert.EqualValues(t, size, resp.ContentLength)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size/4))
	attempt := w.ended(1)
	assert.True(t, attempt.Reply.Whole)
	assert.Len(t, attempt.Reply.Body, fakeserver.MaxKeptBody)
}

func TestFaultsOnAStreamedRequest(t *testing.T) {
	long := bodyA + strings.Repeat("x", 600_000)
	w := newWorld(t, fakeserver.Config{Buffer: 100}, Fault{Do: fakeserver.DoDeliverTwice}, Fault{Do: fakeserver.DoDeliverLate},
		on(a, fakeserver.Status(503)), fakeserver.DropRequest(), fakeserver.CutRequest(), Fault{Do: fakeserver.DoBlackhole}, fakeserver.Hold(), fakeserver.DropReply())
	assert.Equal(t, 503, w.post(long).status)
	assert.Contains(t, w.ended(1).Unreadable, "longer than 100 bytes")
	assert.Equal(t, "H", readAll(t, w.raw(rawPost(long))))
	assert.Equal(t, "H", readAll(t, w.raw(rawPost(long))))
	assert.Equal(t, len(long)/2, len(<-w.server.cut))
	w.raw(rawPost(long)).Close()
	w.ended(4)
	assert.Empty(t, w.server.effects())

	done := w.postHeld(1, long)
	w.Release(a)
	assert.Equal(t, 201, (<-done).status)
	assert.Error(t, w.post(long).err)
	assert.True(t, assert.ObjectsAreEqual([]string{long, long}, w.server.effects()))
	assert.Len(t, w.Unfired(), 2, "a request that is not held whole cannot be delivered twice or late")
}

func TestAStreamedRequestThatBreaksOffIsBrokenForTheServerToo(t *testing.T) {
	w := newWorld(t, fakeserver.Config{Buffer: 4})
	w.raw("POST / HTTP/1.1\r\nHost: fake\r\nTransfer-Encoding: chunked\r\n\r\n9\r\nnot whole\r\n").Close()
	assert.Equal(t, "not whole", <-w.server.cut)
	assert.True(t, w.ended(1).Partial)
	assert.Empty(t, w.server.effects())
}

func TestABodyOfExactlyTheBufferIsHeldWhole(t *testing.T) {
	w := newWorld(t, fakeserver.Config{Buffer: len(bodyA)}, Fault{Do: fakeserver.DoDeliverTwice})
	w.post(bodyA + " ")
	w.post(bodyA)
	assert.Equal(t, []string{bodyA + " ", bodyA, bodyA}, w.server.effects())
}

func TestFaultsOnAStreamedReply(t *testing.T) {
	long := strings.Repeat("x", 1000)
	w := newWorld(t, fakeserver.Config{Buffer: 100, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, long)
	})}, fakeserver.CutReply(), fakeserver.DropReply(), Fault{Do: fakeserver.DoDeliverTwice}, Fault{Do: fakeserver.DoOnlyOnce, Times: 2})
	cut := w.post(bodyA)
	assert.Equal(t, long[:500], cut.body)
	assert.ErrorIs(t, cut.err, io.ErrUnexpectedEOF)
	assert.Error(t, w.post(bodyA).err)
	assert.Equal(t, long, w.post(bodyA).body)
	assert.Equal(t, long, w.post(bodyA).body)
	assert.Contains(t, w.post(bodyA).header.Get(fakeserver.ErrorHeader), "streamed")
}

// feed is a server that sends each line as it is given one, and breaks off at an empty one.
func feed(contentType string, lines <-chan string, left chan<- struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", contentType)
		for {
			w.(http.Flusher).Flush()
			select {
			case line := <-lines:
				if line == "" {
					panic(http.ErrAbortHandler)
				}
				_, _ = io.WriteString(w, line)
			case <-r.Context().Done():
				close(left)
				return
			}
		}
	}
}

func TestEventsPassAsTheyCome(t *testing.T) {
	for contentType, method := range map[string]string{"text/event-stream; charset=utf-8": "POST", "application/x-ndjson": "GET"} {
		lines, left := make(chan string), make(chan struct{})
		w := behind(t, feed(contentType, lines, left), on(a, fakeserver.Status(503)))
		resp, err := w.client.Do(w.request(method, "/events", nil))
		require.NoError(t, err)
		events := bufio.NewReader(resp.Body)
		for _, line := range []string{"data: 1\n", "data: 2\n"} {
			lines <- line
			got, err := events.ReadString('\n')
			require.NoError(t, err)
			assert.Equal(t, line, got)
		}
		assert.Equal(t, 503, w.post(bodyA).status, "an open stream holds nothing up")
		resp.Body.Close()
		<-left
		assert.Equal(t, "data: 1\ndata: 2\n", string(w.ended(1).Reply.Body))
	}
}

func TestABrokenStreamDoesNotLookComplete(t *testing.T) {
	lines := make(chan string, 2)
	lines <- "data: 1\n"
	lines <- ""
	w := behind(t, feed("text/event-stream", lines, nil))
	got := w.get("/events")
	assert.Equal(t, "data: 1\n", got.body)
	assert.ErrorIs(t, got.err, io.ErrUnexpectedEOF)
	assert.False(t, w.ended(1).Reply.Whole)
}

func TestAnEventStreamIsCutInItsFirstEvent(t *testing.T) {
	lines, left := make(chan string, 1), make(chan struct{})
	lines <- "data: 12\n\n"
	got := behind(t, feed("text/event-stream", lines, left), fakeserver.CutReply()).get("/events")
	assert.Equal(t, "data:", got.body)
	assert.Error(t, got.err)
	<-left
}

func TestCloseEndsAnOpenStream(t *testing.T) {
	w := behind(t, feed("text/event-stream", nil, make(chan struct{})))
	resp, err := w.client.Do(w.request(http.MethodPost, "/events", nil))
	require.NoError(t, err)
	defer resp.Body.Close()
	w.Close()
	_, err = io.ReadAll(resp.Body)
	assert.Error(t, err)
}

func TestWebSocketsPassThrough(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"chat"}})
		if err != nil {
			return
		}
		stream := websocket.NetConn(r.Context(), conn, websocket.MessageBinary)
		defer stream.Close()
		_, _ = io.Copy(stream, stream)
	})
	for _, cfg := range []fakeserver.Config{{}, {TLS: true}, {FreshConnections: true}} {
		cfg.Handler = echo
		w := newWorld(t, cfg, fakeserver.Status(503), fakeserver.DropReply(), fakeserver.CutReply())
		dial := func() (*websocket.Conn, error) {
			conn, _, err := websocket.Dial(t.Context(), w.URL()+"/live", &websocket.DialOptions{
				HTTPClient: w.Client(), Subprotocols: []string{"chat"}, HTTPHeader: http.Header{"Origin": {w.URL()}},
			})
			return conn, err
		}
		for range 3 {
			_, err := dial()
			require.Error(t, err, "a fault strikes the handshake")
		}
		conn, err := dial()
		require.NoError(t, err)
		assert.Equal(t, "chat", conn.Subprotocol())
		stream, sent := websocket.NetConn(t.Context(), conn, websocket.MessageBinary), bytes.Repeat([]byte("ping"), 5000)
		_, err = stream.Write(sent)
		require.NoError(t, err)
		assert.Equal(t, checksum(bytes.NewReader(sent)), checksum(io.LimitReader(stream, int64(len(sent)))))
		assert.Equal(t, 101, w.Journal()[3].Reply.Status)

		w.Close()
		_, err = stream.Read(sent)
		assert.Error(t, err)
		_ = conn.CloseNow()
	}
}

func TestATunnelKeepsEarlyBytesAndHalfCloses(t *testing.T) {
	w := behind(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: shout\r\n\r\nhello ")
		heard, _ := io.ReadAll(buffered)
		_, _ = conn.Write(bytes.ToUpper(heard))
	})
	conn := w.raw("GET / HTTP/1.1\r\nHost: fake\r\nConnection: Upgrade\r\nUpgrade: shout\r\n\r\nearly")
	replies := bufio.NewReader(conn)
	_, err := http.ReadResponse(replies, nil)
	require.NoError(t, err)
	require.NoError(t, conn.(*net.TCPConn).CloseWrite())
	assert.Equal(t, "hello EARLY", readAll(t, replies))
}
