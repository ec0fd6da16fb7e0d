package fakeserver

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
)

// readUpTo reads a body whole or, if it is longer than limit, a little past
// that. length is what its sender declared, or -1.
func readUpTo(r io.Reader, length int64, limit int) (body []byte, more bool, err error) {
	// A longer claim gets its memory only as its bytes arrive.
	const trusted = 64 << 10
	if length >= 0 && length <= int64(min(limit, trusted)) {
		body = make([]byte, length)
		n, err := io.ReadFull(r, body)
		return body[:n], false, err
	}
	body, err = io.ReadAll(io.LimitReader(r, int64(limit)+1))
	return body, len(body) > limit, err
}

// upload is the part of a request's body that is not held. It can be read once.
type upload struct {
	broken atomic.Bool // the client never finished it

	mu   sync.Mutex
	rest io.Reader // nil once it is finished
}

func (u *upload) Read(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.rest == nil {
		return 0, http.ErrBodyReadAfterClose
	}
	n, err := u.rest.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		u.broken.Store(true)
	}
	return n, err
}

// finishUpload discards what the server has not taken. A client that is still
// sending would meet a reset in place of the fault, and its leaving would go unseen.
func (x *exchange) finishUpload() {
	u := x.upload
	if u == nil {
		return
	}
	u.mu.Lock()
	rest := u.rest
	u.rest = nil
	u.mu.Unlock()
	if rest == nil {
		return
	}
	if _, err := io.Copy(io.Discard, rest); err != nil {
		u.broken.Store(true)
	}
}

// wholeBody returns the request's body, and its length or -1.
func (x *exchange) wholeBody() (io.Reader, int64) {
	if x.upload == nil {
		return bytes.NewReader(x.body), int64(len(x.body))
	}
	return io.MultiReader(bytes.NewReader(x.body), x.upload), x.r.ContentLength
}

// half is where a body is cut. One of unknown length is cut halfway through what is held of it.
func half(length int64, held []byte) int64 {
	if length < 0 {
		length = int64(len(held))
	}
	return length / 2
}
