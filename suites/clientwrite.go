package suites

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/adapter"
	"github.com/deadzone/deadzone/suites/history"
)

// errStalled ends the steps early. The history says why, and is still judged.
var errStalled = errors.New("stalled")

// tracer is the tracer that a write has or will have, since a fault may name a write before it is made.
func (r *clientRun) tracer(name string) string {
	if name == "" || name == fakeserver.AnyWrite {
		return name
	}
	if r.tracerFor[name] == "" {
		r.tracerFor[name] = dialect.NewTracer()
	}
	return r.tracerFor[name]
}

// assignTracers gives writes of equal content one tracer, ahead of any fault that names them.
func (r *clientRun) assignTracers() {
	for _, step := range r.plan {
		if w := step.Write; w != nil && w.Like != "" {
			r.tracerFor[w.Name] = r.tracer(w.Like)
		}
	}
}

// payload is a write's fields with its tracer. Writes that set fields keep the
// tracer in a field of their own, so that tracers never contradict each other.
func (r *clientRun) payload(w scenarios.Write) (json.RawMessage, error) {
	if w.Like != "" {
		return r.payloads[w.Like], nil
	}
	fields := map[string]any{"crates": 14, "note": r.tracer(w.Name)}
	if w.Set != nil || w.Version != nil {
		fields = map[string]any{"note_" + w.Name: r.tracer(w.Name)}
		maps.Copy(fields, w.Set)
	}
	if w.Pad > 0 {
		fields["remarks"] = strings.Repeat("crate ", w.Pad/6+1)[:w.Pad]
	}
	return json.Marshal(fields)
}

func (r *clientRun) declare(w scenarios.Write, office bool) (*history.Write, json.RawMessage, error) {
	payload, err := r.payload(w)
	r.payloads[w.Name] = payload
	return r.newWrite(w.Name, w.Entity, w.Like, func(write *history.Write) {
		write.Tracer, write.User, write.Office = r.tracer(w.Name), r.user, office
		write.Fields, write.Size, write.Version, write.After, write.Delete = w.Set, len(payload), w.Version, w.After, w.Delete
	}), payload, err
}

func (r *clientRun) write(w scenarios.Write) error {
	s := r.clients[cmp.Or(w.Via, scenarios.TheClient)]
	if err := r.awaitAnswer(s); err != nil {
		return err
	}
	write, payload, err := r.declare(w, false)
	if err != nil {
		return err
	}
	req := adapter.Request{Op: adapter.OpWrite, Write: w.Name, Entity: write.Entity, Type: "shipment.collected", Payload: payload, After: w.After, Delete: w.Delete}
	if w.Delete {
		req.Type = "shipment.deleted"
	}
	if w.Version != nil {
		req.Version = new(int64(*w.Version))
	}
	req, owed := s.next(req), make(chan struct{})
	s.owed, s.writing = owed, write
	r.touch()
	go func() {
		reply, err := s.instance.Call(s.ctx, req)
		r.record(func(*history.History) {
			defer close(owed)
			switch {
			case err == nil:
				write.Answered, write.Refusal = r.now(), reply.Error
			case s.killed:
				write.InDoubt = true
			default:
				r.abort(fmt.Errorf("the adapter did not answer write: %w", err))
			}
		})
	}()

	// A client that stays online cannot answer while a fault holds its write up, so the story goes on without it.
	_, err = r.await(func() (bool, time.Duration, error) {
		troubled := r.firstFault(write)
		left := r.quietPeriod() - time.Since(troubled)
		return !s.busy() || !troubled.IsZero() && left <= 0, left, nil
	})
	if err == nil && s.busy() && r.firstFault(write).IsZero() {
		err = r.awaitAnswer(s)
	}
	if err == nil && r.scenario.Start.CapBytes > 0 {
		_, err = r.look()
	}
	return err
}

// firstFault is when an attempt of the write first met a fault, or a server that the steps had killed.
func (r *clientRun) firstFault(write *history.Write) time.Time {
	return read(r.world, func() time.Time {
		attempts := r.attemptsOf[write.Tracer]
		killed := slices.ContainsFunc(r.h.Events, func(e history.Event) bool { return e.Kind == history.Killed && e.Process == scenarios.TheServer })
		troubled := func(i int) bool {
			a := r.h.Attempts[i]
			return a.Fault != nil || killed && a.Server == nil && a.Reply != nil
		}
		if i := slices.IndexFunc(attempts, troubled); i >= 0 {
			return r.h.Attempts[attempts[i]].Received
		}
		return time.Time{}
	})
}

// awaitAnswer waits until the adapter owes no answer to a write.
func (r *clientRun) awaitAnswer(s *session) error {
	if !s.busy() {
		return context.Cause(r.ctx)
	}
	answered, err := r.await(func() (bool, time.Duration, error) { return !s.busy(), 0, nil })
	switch {
	case err != nil || answered:
		return err
	case r.linkDown:
		r.record(func(*history.History) { s.writing.Blocked = true })
		r.missed = append(r.missed, fmt.Sprintf("the client would not answer write %s while the link was down, so the steps after it did not run", s.writing.Name))
		return errStalled
	case !r.firstFault(s.writing).IsZero():
		r.missed = append(r.missed, fmt.Sprintf("the client would not answer write %s while its fault lasted, so the steps after it did not run", s.writing.Name))
		return errStalled
	}
	return r.errUnanswered(s)
}

func (r *clientRun) errUnanswered(s *session) error {
	if r.suite.target.Client.Traits().Browser {
		return fmt.Errorf("the adapter did not answer write: the promise of window.deadzone.write did not settle within %s", r.patience())
	}
	return fmt.Errorf(`the adapter did not answer write: no line of JSON with "re":%d came on its stdout within %s`, s.seq, r.patience())
}

// office edits an entity straight at the server, as another user if there is one.
func (r *clientRun) office(w scenarios.Write) error {
	write, payload, err := r.declare(w, true)
	if err != nil {
		return err
	}
	versions := r.cfg.Server.Versions
	reply, err := r.fetch(scenarios.Ben, versions.Write, map[string]string{
		"entity": write.Entity, "tracer": write.Tracer, "payload": string(payload), "key": uuid.NewString(), "version": cmp.Or(r.versionOf[write.Entity], "0"),
	})
	if err != nil {
		return fmt.Errorf("the office's edit %s failed: %w", w.Name, err)
	}
	r.versionOf[write.Entity] = versions.In(reply.Header, reply.Body)
	r.record(func(*history.History) { write.Answered = r.now() })
	return nil
}
