package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/history"
	"github.com/deadzone/deadzone/suites/rules"
)

// each runs f on a few writes at a time: enough to overlap their waits, and too
// few to overflow a small listen queue. Once the server is seen to hang, the
// rest would only hang too.
func (r *serverRun) each(writes []*history.Write, f func(*history.Write) error) error {
	var group errgroup.Group
	group.SetLimit(4)
	for _, w := range writes {
		group.Go(func() error {
			if read(r.world, func() bool { return r.unanswered >= rules.Hanging }) {
				return nil
			}
			return f(w)
		})
	}
	return group.Wait()
}

// write returns the write that a send names, and makes it at its first mention.
func (r *serverRun) write(s scenarios.Send) *history.Write {
	if w := read(r.world, func() *history.Write { return r.byName[s.Write] }); w != nil {
		return w
	}
	return r.newWrite(s.Write, s.Entity, s.Like, func(w *history.Write) {
		w.User, w.Route, w.Key = scenarios.Ana, s.Route, uuid.NewString()
		if s.As == scenarios.Ben {
			w.User = scenarios.Ben
		}
		if holder := r.byName[s.KeyOf]; holder != nil {
			w.Key = holder.Key
		}
		r.keyHolders[string(w.User)+w.Key]++
		if r.firstTo[w.Entity] == nil {
			r.firstTo[w.Entity] = w
		}
	})
}

func (r *serverRun) attempts(w *history.Write) []history.Attempt {
	return read(r.world, func() (attempts []history.Attempt) {
		for _, i := range r.attemptsOf[w.Name] {
			attempts = append(attempts, r.h.Attempts[i])
		}
		return attempts
	})
}

func (r *serverRun) send(s scenarios.Send) error {
	writes := r.matching(s.Write)
	if len(writes) == 0 {
		writes = append(writes, r.write(s))
	}
	return r.each(writes, func(w *history.Write) error {
		if _, err := r.attempt(r.ctx, w, s, nil); err != nil || s.HangUp != nil || s.Half {
			return err
		}
		return r.pursue(w, s, false)
	})
}

// burst sends each request but for its last byte, and then all the last bytes together.
func (r *serverRun) burst(sends []scenarios.Send) error {
	var primed sync.WaitGroup
	var sending errgroup.Group
	release := make(chan struct{})
	var writes []*history.Write
	var shots []func() error
	for _, s := range sends {
		w := r.write(s)
		if !slices.Contains(writes, w) {
			writes = append(writes, w)
		}
		for range max(1, s.Copies) {
			shots = append(shots, func() error {
				ready := sync.OnceFunc(primed.Done)
				defer ready()
				_, err := r.attempt(r.ctx, w, s, func() {
					ready()
					<-release
				})
				return err
			})
		}
	}
	r.chance.Shuffle(len(shots), func(i, j int) { shots[i], shots[j] = shots[j], shots[i] })
	primed.Add(len(shots))
	for _, shot := range shots {
		sending.Go(shot)
	}
	// A server that takes one connection at a time can never have them all primed.
	allPrimed := make(chan struct{})
	go func() {
		primed.Wait()
		close(allPrimed)
	}()
	select {
	case <-allPrimed:
	case <-time.After(200 * time.Millisecond):
	}
	// Give the server a moment to reach the missing byte on every connection.
	err := r.sleep(min(2*time.Millisecond+r.calibration.latency, 20*time.Millisecond))
	close(release)
	if err := cmp.Or(sending.Wait(), err); err != nil {
		return err
	}
	return r.each(writes, func(w *history.Write) error { return r.pursue(w, scenarios.Send{}, false) })
}

func (r *serverRun) request(w *history.Write, s scenarios.Send, key string) (*request, error) {
	values := map[string]string{"entity": w.Entity, "tracer": w.Tracer, "key": key, "payload": `{"note":"` + w.Tracer + `"}`}
	if w.Route == scenarios.VersionedRoute {
		first := r.attempts(read(r.world, func() *history.Write { return r.firstTo[w.Entity] }))
		if i := slices.IndexFunc(first, func(a history.Attempt) bool { return a.Saved() }); i >= 0 {
			values["version"] = r.cfg.Server.Versions.In(first[i].Server.Header, first[i].Server.Body)
		}
		if values["version"] == "" {
			return nil, fmt.Errorf("write %s has no version to edit: server.versions finds none in the reply to its entity's first write", w.Name)
		}
	}
	return r.newRequest(cmp.Or(s.Via, scenarios.TheServer), cmp.Or(s.As, w.User), *r.cfg.Server.Route(w.Route), values)
}

// attempt sends w once, and returns the reply if one came. beforeLastByte, if
// it is set, is called with all but the last byte sent.
func (r *serverRun) attempt(ctx context.Context, w *history.Write, s scenarios.Send, beforeLastByte func()) (*fakeserver.Reply, error) {
	key := w.Key
	if s.NewKey {
		key = uuid.NewString()
	}
	req, err := r.request(w, s, key)
	if err != nil {
		return nil, err
	}
	if r.serverDialect().Key.None {
		key = ""
	}
	var index int
	r.record(func(h *history.History) {
		index = len(h.Attempts)
		r.attemptsOf[w.Name] = append(r.attemptsOf[w.Name], index)
		carried := fakeserver.Write{Write: dialect.Write{Tracer: w.Tracer, Key: key, Content: string(req.body)}, Number: len(r.attemptsOf[w.Name])}
		h.Attempts = append(h.Attempts, history.Attempt{Write: w.Name, As: cmp.Or(s.As, w.User), Via: s.Via, Attempt: fakeserver.Attempt{
			ID: index + 1, Kind: fakeserver.KindWrite, Method: req.http.Method, URL: req.http.URL.RequestURI(), Header: req.http.Header,
			Writes: []fakeserver.Write{carried}, Received: r.now(), Partial: s.Half,
		}})
	})
	reply, broken := r.exchange(ctx, req, s, beforeLastByte, func() {
		r.record(func(h *history.History) { h.Attempts[index].Forwarded = r.now() })
	})
	r.record(func(h *history.History) {
		a := &h.Attempts[index]
		a.Server, a.Reply, a.Broken, a.Ended = reply, reply, broken, r.now()
		if broken == rules.Unanswered {
			r.unanswered++
			r.stuck = r.stuck || r.unanswered >= rules.Hanging
		}
	})
	return reply, nil
}

const unreachable = "could not connect"

// exchange returns the reply, or why there is none.
func (r *serverRun) exchange(ctx context.Context, req *request, s scenarios.Send, beforeLastByte, leaving func()) (*fakeserver.Reply, string) {
	lostBefore := r.suite.starvation.total()
	conn, hangUp, err := r.dial(ctx, req)
	if err != nil {
		return nil, unreachable
	}
	defer hangUp()
	// A server may answer and close before it has read everything, so a failed write is not the end.
	rest := req.wire
	if s.Half {
		_, _ = conn.Write(rest[:len(rest)-max(1, len(req.body)/2)])
		_ = r.sleep(min(5*time.Millisecond+r.calibration.latency, 100*time.Millisecond))
		return nil, "cut halfway through the body"
	}
	if beforeLastByte != nil {
		_, _ = conn.Write(rest[:len(rest)-1])
		rest = rest[len(rest)-1:]
		beforeLastByte()
	}
	leaving()
	_, _ = conn.Write(rest)
	if s.HangUp != nil {
		_ = r.sleep(time.Duration(*s.HangUp))
		return nil, fmt.Sprintf("hung up %s after the body", time.Duration(*s.HangUp))
	}
	reply, err := r.readReply(conn, req)
	var network net.Error
	switch {
	case err == nil:
		return reply, ""
	case errors.Is(err, os.ErrDeadlineExceeded) && r.suite.starvation.total()-lostBefore > patience/2:
		return nil, "timed out on a machine too busy to blame the server"
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, rules.Unanswered
	case errors.As(err, &network), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.ErrClosedPipe):
		return nil, "the connection broke"
	}
	return nil, fmt.Sprintf("the reply cannot be read: %.200v", err)
}
