package fakeserver

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// exchange is one request while the fake deals with it.
type exchange struct {
	fake    *Fake
	w       http.ResponseWriter
	r       *http.Request
	body    []byte
	request dialect.Request
	upload  *upload // the rest of a body that is too long to hold

	// Settled at admission.
	round    context.Context
	canned   []can
	scripted *scripted // nil if the request met no fault
	firing   int       // which of the fault's firings this is, from 1
	hold     *hold
	// attempt is written only by this exchange, and only under fake.mu.
	attempt *Attempt
	writes  []*writeState

	// delivering means that the writes are counted as on their way to the server, and have yet to leave.
	delivering bool
	passing    bool        // the reply goes straight to the client
	streams    []io.Closer // replies that the server is still sending
}

func (f *Fake) serve(w http.ResponseWriter, r *http.Request) {
	if f.cfg.CORS && answerPreflight(w, r) {
		return
	}
	x := &exchange{fake: f, w: w, r: r}
	x.attempt = &Attempt{Kind: KindOther, Method: r.Method, URL: r.URL.RequestURI(), Header: r.Header}
	x.request = x.read()
	faultable := !x.attempt.Partial && r.URL.Path != portalPath
	if !x.admit(faultable) {
		x.hangUp()
	}
	defer x.end()

	switch {
	case x.attempt.Partial:
		x.hangUp()
	case !faultable:
		portal(x)
	case x.scripted == nil:
		pass(x)
	default:
		x.scripted.action.run(x)
	}
}

// read takes in the body, or as much as is held of it, and finds the writes.
func (x *exchange) read() dialect.Request {
	cfg, a := &x.fake.cfg, x.attempt
	body, more, err := readUpTo(x.r.Body, x.r.ContentLength, cfg.Buffer)
	x.body, a.Body, a.Partial = body, keep(x.r.Header, body), err != nil
	if a.Partial {
		return dialect.Request{}
	}
	if more {
		x.upload = &upload{rest: x.r.Body}
		a.Unreadable = fmt.Sprintf("the body is longer than %d bytes, and only those were searched", cfg.Buffer)
	}
	if cfg.Lookups && a.Reads() {
		return dialect.Request{}
	}
	read, err := cfg.Dialect.Read(x.r.URL, x.r.Header, body)
	if err != nil && !more {
		a.Unreadable = err.Error()
	}
	return read
}

// admit journals the attempt and settles its fault, in one step, so that
// concurrent requests cannot both take a fault's last firing. It reports
// false if the fake is closed.
func (x *exchange) admit(faultable bool) bool {
	f, a := x.fake, x.attempt
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() != nil {
		return false
	}
	f.serving.Add(1)
	x.round, x.canned, a.Received = f.round, f.canned, f.cfg.Now()
	if faultable {
		x.settleFault()
	}
	f.journal.add(a, f.cfg.JournalSize)
	f.tell(a)
	return true
}

func (x *exchange) settleFault() {
	f, a := x.fake, x.attempt
	if x.r.URL.Path == f.cfg.Auth.TokenPath() {
		a.Kind = KindToken
	} else {
		a.Token = f.tokens.borneBy(x.r)
		if a.Writes, x.writes = f.writes.attribute(x.r, x.request); len(a.Writes) > 0 {
			a.Kind = KindWrite
		}
	}
	s := f.choose(x)
	if s != nil {
		x.scripted, x.firing, a.Fault = s, s.Fired, &s.Fault
		if s.action.holds {
			x.hold = f.newHold(a.Writes)
		}
	}
	if s == nil || s.action.reachesServer() {
		x.delivering = len(x.writes) > 0
		addDeliveries(x.writes, 1)
		f.writes.blind = f.writes.blind || a.Unreadable != ""
	}
}

// forgoDelivery records that the writes will not reach the server after all. It
// comes before the client hears, or a quick retry could miss its rejection.
func (x *exchange) forgoDelivery() {
	if x.delivering {
		x.delivering = false
		x.fake.mu.Lock()
		defer x.fake.mu.Unlock()
		addDeliveries(x.writes, -1)
	}
}

func (x *exchange) end() {
	defer x.fake.serving.Done()
	for _, stream := range x.streams {
		stream.Close()
	}
	x.forgoDelivery()
	partial := x.upload != nil && x.upload.broken.Load()
	x.note(func(a *Attempt, now time.Time) {
		a.Ended, a.Partial = now, a.Partial || partial
		x.fake.journal.weigh(a)
	})
}

// note changes the attempt under the lock and tells the observer.
func (x *exchange) note(change func(a *Attempt, now time.Time)) {
	f := x.fake
	f.mu.Lock()
	defer f.mu.Unlock()
	change(x.attempt, f.cfg.Now())
	f.tell(x.attempt)
}

func (f *Fake) tell(a *Attempt) {
	if f.cfg.Observe != nil {
		f.cfg.Observe(*a)
	}
	f.announce()
}

// deliver hands the request to whoever serves it, and returns the answer.
func (x *exchange) deliver() response {
	if x.attempt.Kind == KindToken {
		return x.refresh()
	}
	if x.tokenIsDead() {
		x.forgoDelivery()
		return madeUp(x.fake.cfg.Dialect.Replies.Expired(), dialect.Unauthorized)
	}
	x.delivering = false
	x.note(func(a *Attempt, now time.Time) {
		if a.Forwarded.IsZero() {
			a.Forwarded = now
		}
	})
	reply, canned := x.cannedReply()
	if !canned {
		var err error
		if reply, err = x.forward(); err != nil {
			x.note(func(a *Attempt, _ time.Time) { a.Unanswered = err.Error() })
			return x.fake.badGateway(err.Error())
		}
	}
	x.note(func(a *Attempt, now time.Time) {
		if a.Server == nil || a.Server.Meaning != dialect.Saved {
			a.Server = reply.journalled(now, reply.stream == nil)
		}
	})
	return reply
}

// drop ends the connection in place of a reply.
func (x *exchange) drop() {
	x.finishUpload()
	conn, _, err := http.NewResponseController(x.w).Hijack()
	if err != nil {
		x.hangUp()
	}
	defer conn.Close()
	if !x.scripted.Silent {
		defer context.AfterFunc(x.fake.ctx, func() { conn.Close() })()
		// Only one byte: cut later in the head, Chromium reads a clean, empty 200.
		_, _ = conn.Write([]byte("H"))
	}
}

// hangUp ends the connection with nothing more said. It does not return.
func (x *exchange) hangUp() { panic(http.ErrAbortHandler) }

// outwait keeps the connection open until the client gives up.
func (x *exchange) outwait() {
	x.finishUpload()
	select {
	case <-x.r.Context().Done():
	case <-x.round.Done():
	}
	x.hangUp()
}

// pause waits out the fault's duration, whether or not the client stays.
func (x *exchange) pause() {
	select {
	case <-time.After(time.Duration(x.scripted.For)):
	case <-x.round.Done():
		x.hangUp()
	}
}
