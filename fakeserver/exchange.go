package fakeserver

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// exchange is one request while the fake deals with it.
type exchange struct {
	fake  *Fake
	w     http.ResponseWriter
	r     *http.Request
	body  []byte
	fault Fault
	// scripted is where fault came from; nil if the request met none.
	scripted *scripted
	firing   int // which of its firings this is, from 1
	// attempt is written only by this exchange, and only under fake.mu.
	attempt *Attempt
}

func (f *Fake) serve(w http.ResponseWriter, r *http.Request) {
	if f.cfg.CORS && answerPreflight(w, r) {
		return
	}
	x := &exchange{fake: f, w: w, r: r, fault: Pass()}
	a := &Attempt{Kind: KindOther, Method: r.Method, URL: r.URL.RequestURI(), Header: r.Header}

	var read dialect.Request
	var err error
	x.body, err = dialect.ReadBody(r.Body)
	a.Partial = err != nil && !errors.Is(err, dialect.ErrTooLarge)
	if err == nil && r.URL.Path != portalPath {
		read, err = f.cfg.Dialect.Read(r.URL, r.Header, x.body)
	}
	if err != nil && !a.Partial {
		a.Unreadable = err.Error()
	}
	tooLarge := errors.Is(err, dialect.ErrTooLarge)
	x.admit(a, read, !a.Partial && !tooLarge && r.URL.Path != portalPath)
	defer x.note(func(a *Attempt, now time.Time) {
		a.Ended = now
		if a.Forwarded.IsZero() && actions[x.fault.Do].delivers {
			f.writes.addDeliveries(a.Writes, -1)
		}
	})

	switch {
	case a.Partial:
		x.hangUp()
	case tooLarge:
		x.send(x.madeUp(dialect.Wording{Status: http.StatusRequestEntityTooLarge, Body: err.Error()}, dialect.Rejected))
	case r.URL.Path == portalPath:
		portal(x)
	default:
		actions[x.fault.Do].run(x)
	}
}

// admit journals the attempt and settles its fault, in one step, so that
// concurrent requests cannot both take a fault's last firing.
func (x *exchange) admit(a *Attempt, read dialect.Request, faultable bool) {
	f := x.fake
	x.attempt = a
	x.note(func(a *Attempt, now time.Time) {
		a.Received = now
		f.journal.add(a)
		if !faultable {
			return
		}
		if x.r.URL.Path == f.cfg.Auth.TokenPath() {
			a.Kind = KindToken
		} else if a.Writes = f.writes.attribute(x.r, read); len(a.Writes) > 0 {
			a.Kind = KindWrite
		}
		if a.Kind != KindToken {
			a.Token = f.tokens.borneBy(x.r)
		}
		if s := f.choose(x.r, a); s != nil {
			x.scripted, x.firing, x.fault, a.Fault = s, s.fired, s.Fault, &s.Fault
		}
		if actions[x.fault.Do].delivers {
			f.writes.addDeliveries(a.Writes, 1)
		}
	})
}

// note changes the attempt under the lock and tells the observer.
func (x *exchange) note(change func(a *Attempt, now time.Time)) {
	f := x.fake
	f.mu.Lock()
	defer f.mu.Unlock()
	change(x.attempt, f.cfg.Now())
	if f.cfg.Observe != nil {
		f.cfg.Observe(*x.attempt)
	}
}

// deliver hands the request to whoever serves it, and returns the answer.
func (x *exchange) deliver() Reply {
	if x.attempt.Kind == KindToken {
		return x.refresh()
	}
	if x.tokenIsDead() {
		return x.madeUp(x.fake.cfg.Dialect.Replies.Expired(), dialect.Unauthorized)
	}
	x.note(func(a *Attempt, now time.Time) {
		if a.Forwarded.IsZero() {
			a.Forwarded = now
		}
	})
	reply, err := x.forward()
	if err != nil {
		return x.madeUp(x.fake.cfg.Dialect.Replies.Failure(http.StatusBadGateway), dialect.Retry)
	}
	kept := reply.kept()
	reply.Meaning = x.fake.cfg.Dialect.Mean(kept.Status, kept.Body)
	x.note(func(a *Attempt, now time.Time) {
		kept.At, kept.Meaning, kept.Whole = now, reply.Meaning, true
		if a.Server == nil || a.Server.Meaning != dialect.Saved {
			a.Server = kept
		}
	})
	return reply
}

func (x *exchange) madeUp(wording dialect.Wording, meaning dialect.Meaning) Reply {
	return Reply{Status: wording.Status, Header: wording.Header(), Body: []byte(wording.Body), Meaning: meaning}
}

func (x *exchange) send(reply Reply) { x.sendFirst(len(reply.Body), reply) }

// sendFirst sends the head of a reply and the first n bytes of its body. The
// journal hears of it first, so that nothing the client does next is recorded
// before its cause.
func (x *exchange) sendFirst(n int, reply Reply) {
	header := x.w.Header()
	for name, values := range reply.Header {
		header[name] = values
	}
	if x.fake.cfg.CORS {
		allowOrigin(header, x.r)
	}
	if x.r.Method != http.MethodHead {
		header.Set("Content-Length", strconv.Itoa(len(reply.Body)))
	}
	kept := reply.kept()
	kept.Whole = n == len(reply.Body) && x.r.Context().Err() == nil
	x.note(func(a *Attempt, now time.Time) {
		kept.At = now
		a.Reply = kept
	})
	x.w.WriteHeader(reply.Status)
	// A client that has gone is no error of the fake's.
	_, _ = x.w.Write(reply.Body[:n])
	_ = http.NewResponseController(x.w).Flush()
}

// drop ends the connection in place of a reply.
func (x *exchange) drop() {
	conn, _, err := http.NewResponseController(x.w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if !x.fault.Silent {
		// Only one byte: cut later in the head, Chromium reads a clean, empty 200.
		_, _ = conn.Write([]byte("H"))
	}
	conn.Close()
}

// hangUp ends the connection with nothing more said.
func (x *exchange) hangUp() { panic(http.ErrAbortHandler) }

// outwait keeps the connection open until the client gives up.
func (x *exchange) outwait() {
	select {
	case <-x.r.Context().Done():
	case <-x.fake.ctx.Done():
	}
	x.hangUp()
}

// pause waits out the fault's duration, whether or not the client stays.
func (x *exchange) pause() {
	select {
	case <-time.After(time.Duration(x.fault.For)):
	case <-x.fake.ctx.Done():
		x.hangUp()
	}
}
