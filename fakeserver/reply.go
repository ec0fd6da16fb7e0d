package fakeserver

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// response is a reply on its way to the client. Requests may share one, so it is never changed.
type response struct {
	Reply         // as the journal keeps it
	body   []byte // all of the body or, with a stream, its beginning
	stream *stream
}

// stream is the rest of a reply that is too long, or too slow, to hold whole.
type stream struct {
	io.ReadCloser
	length int64 // of the whole body, or -1
}

func madeUp(wording dialect.Wording, meaning dialect.Meaning) response {
	header, body := wording.Header(), []byte(wording.Body)
	return response{Reply: Reply{Status: wording.Status, Header: header, Body: keep(header, body), Meaning: meaning}, body: body}
}

// ErrorHeader, on a 502, says why the fake got no reply from the server.
const ErrorHeader = "Deadzone-Error"

func (f *Fake) badGateway(reason string) response {
	reply := madeUp(f.cfg.Dialect.Replies.Failure(http.StatusBadGateway), dialect.Retry)
	reply.Header.Set(ErrorHeader, reason)
	return reply
}

func (r response) journalled(at time.Time, whole bool) *Reply {
	reply := r.Reply
	reply.At, reply.Whole = at, whole
	return &reply
}

func (x *exchange) send(reply response) {
	switch {
	case reply.Status == http.StatusSwitchingProtocols:
		x.tunnel(reply)
	case reply.stream != nil:
		x.sendHead(reply, false)
		x.relay(reply)
	default:
		x.sendHead(reply, true)
		// A client that has gone is no error of the fake's.
		_, _ = x.Write(reply.body)
	}
}

// sendHalf sends the head of a reply and half its body. If it has no body, it
// sends nothing and reports false.
func (x *exchange) sendHalf(reply response) bool {
	if !x.hasBody(reply) {
		return false
	}
	body, length := io.Reader(bytes.NewReader(reply.body)), int64(len(reply.body))
	if s := reply.stream; s != nil {
		defer x.closeWhenClientLeaves(s)()
		if len(reply.body) == 0 {
			// Nothing is held of an event stream, so it is cut in the first thing that it sends.
			first := make([]byte, chunkSize)
			n, _ := io.ReadAtLeast(s, first, 1)
			reply.body = first[:n]
		}
		body, length = io.MultiReader(bytes.NewReader(reply.body), s), s.length
	}
	if len(reply.body) == 0 {
		return false
	}
	x.sendHead(reply, false)
	_, _ = x.Write(nil)
	_, _ = io.CopyN(x, body, half(length, reply.body))
	return true
}

func (x *exchange) hasBody(reply response) bool {
	return x.r.Method != http.MethodHead && statusHasBody(reply.Status)
}

// sendHead tells the journal first, so that nothing the client does next is
// recorded before its cause.
func (x *exchange) sendHead(reply response, whole bool) {
	header := x.w.Header()
	for name, values := range reply.Header {
		header[name] = slices.Clip(values)
	}
	if x.fake.cfg.CORS {
		allowOrigin(header, x.r)
	}
	if _, typed := header["Content-Type"]; !typed {
		header["Content-Type"] = nil // or net/http guesses one
	}
	if reply.stream == nil {
		x.finishUpload()
		if x.hasBody(reply) {
			header["Content-Length"] = []string{strconv.Itoa(len(reply.body))}
		}
	} else if x.upload != nil {
		// The server may still be reading as it writes.
		_ = http.NewResponseController(x.w).EnableFullDuplex()
		header.Set("Connection", "close")
	}
	whole = whole && x.r.Context().Err() == nil
	x.note(func(a *Attempt, now time.Time) { a.Reply = reply.journalled(now, whole) })
	x.w.WriteHeader(reply.Status)
}

// Write sends part of the reply's body at once.
func (x *exchange) Write(p []byte) (int, error) {
	n, err := x.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(x.w).Flush()
}

const chunkSize = 32 << 10

// relay passes a stream on as it comes. If it breaks, so does the client's
// connection, or a body with no length would look complete.
func (x *exchange) relay(reply response) {
	defer x.closeWhenClientLeaves(reply.stream)()
	seen := beginning(bytes.Clone(reply.body[:min(len(reply.body), MaxKeptBody)]))
	_, err := x.Write(reply.body)
	if err == nil {
		_, err = io.Copy(x, io.TeeReader(reply.stream, &seen))
	}
	if len(reply.Body) == 0 {
		reply.Body = keep(reply.Header, seen)
	}
	x.note(func(a *Attempt, _ time.Time) {
		a.Server, a.Reply = reply.journalled(a.Server.At, err == nil), reply.journalled(a.Reply.At, err == nil)
	})
	if err != nil {
		x.hangUp()
	}
}

func (x *exchange) closeWhenClientLeaves(s *stream) (stop func() bool) {
	return context.AfterFunc(x.r.Context(), func() { s.Close() })
}

// beginning keeps the first MaxKeptBody bytes that are written to it.
type beginning []byte

func (b *beginning) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), MaxKeptBody-len(*b))]...)
	return len(p), nil
}

// tunnel joins client and server once they have agreed on another protocol,
// such as WebSocket, until either leaves.
func (x *exchange) tunnel(reply response) {
	server, upgraded := reply.stream.ReadCloser.(io.ReadWriteCloser)
	client, buffered, err := http.NewResponseController(x.w).Hijack()
	if err != nil {
		x.hangUp()
	}
	closeBoth := func() {
		client.Close()
		reply.stream.Close()
	}
	defer closeBoth()
	defer context.AfterFunc(x.fake.ctx, closeBoth)()
	x.note(func(a *Attempt, now time.Time) { a.Reply = reply.journalled(now, upgraded) })
	head := http.Response{StatusCode: reply.Status, ProtoMajor: 1, ProtoMinor: 1, Header: reply.Header}
	if !upgraded || head.Write(buffered) != nil || buffered.Flush() != nil {
		return
	}
	x.fake.serving.Go(func() {
		_, err := io.Copy(server, buffered)
		// A client that has only finished sending still gets the server's last words.
		if half, ok := server.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			closeBoth()
		}
	})
	_, _ = io.Copy(client, server)
}
