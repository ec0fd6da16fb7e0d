// Package refadapter puts the reference outbox behind the adapter protocol, so
// that it is tested through the same door as any other client.
package refadapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/deadzone/deadzone/reference/outbox"
	"github.com/deadzone/deadzone/suites/adapter"
)

// Name is how the reference outbox appears in reports.
const Name = "deadzone reference outbox"

// A frozen sender is replaced well within a second, unless start says otherwise.
const (
	defaultPoll  = 50 * time.Millisecond
	defaultLease = 600 * time.Millisecond
	concurrency  = 16
)

var capabilities = []string{
	adapter.CanNetwork, adapter.CanAuth, adapter.CanUsers, adapter.CanShared, adapter.CanConflicts,
	adapter.CanDepends, adapter.CanDelete, adapter.CanCap, adapter.CanClock,
}

type handler struct {
	client      *http.Client
	box         *outbox.Outbox // nil until start
	clockOffset atomic.Int64   // milliseconds
}

// New returns an adapter that connects through dial, or over TCP if that is nil.
func New(dial func(ctx context.Context, network, addr string) (net.Conn, error)) adapter.Handler {
	return &handler{client: &http.Client{
		Transport:     &http.Transport{DialContext: dial, MaxIdleConnsPerHost: concurrency},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (h *handler) Handle(ctx context.Context, req adapter.Request) (reply adapter.Reply, err error) {
	if req.Op == adapter.OpStart {
		return adapter.Reply{Name: Name, Can: capabilities}, h.start(ctx, req)
	}
	if h.box == nil {
		return reply, fmt.Errorf("%q came before start", req.Op)
	}
	switch req.Op {
	case adapter.OpWrite:
		err = h.write(ctx, req)
	case adapter.OpStatus:
		reply.Status, err = h.status(ctx)
	case adapter.OpUndo:
		err = h.undo(ctx, req.Write)
	case adapter.OpSignIn:
		h.box.SignIn(req.User, req.Token)
	case adapter.OpNetwork:
		if req.Online == nil {
			return reply, errors.New(`network needs "online"`)
		}
		h.box.SetOnline(*req.Online)
	case adapter.OpClock:
		if req.ClockOffsetMS == nil {
			return reply, errors.New(`clock needs "clock_offset_ms"`)
		}
		h.clockOffset.Store(*req.ClockOffsetMS)
	default:
		err = fmt.Errorf("unknown operation %q", req.Op)
	}
	return reply, err
}

func (h *handler) Close() error {
	if h.box == nil {
		return nil
	}
	return h.box.Close()
}

func (h *handler) start(ctx context.Context, req adapter.Request) (err error) {
	if h.box != nil {
		return errors.New("already started")
	}
	if req.ClockOffsetMS != nil {
		h.clockOffset.Store(*req.ClockOffsetMS)
	}
	timing := cmp.Or(req.Timing, &adapter.Timing{})
	poll := cmp.Or(milliseconds(timing.PollMS), defaultPoll)
	cfg := outbox.Config{
		Dir: req.Dir, URL: req.URL, Client: h.client,
		User: req.User, Token: req.Token,
		Offline:     req.Online != nil && !*req.Online,
		RetryMin:    milliseconds(timing.RetryMinMS),
		RetryMax:    milliseconds(timing.RetryMaxMS),
		Timeout:     milliseconds(timing.TimeoutMS),
		Concurrency: concurrency,
		Poll:        poll,
		Lease:       max(cmp.Or(milliseconds(timing.LeaseMS), defaultLease), 3*poll),
		MaxBytes:    req.CapBytes,
		Now:         h.wallClock,
	}
	if req.TokenURL != "" {
		cfg.Refresh = tokenSource{h.client, req.TokenURL}.refresh
	}
	h.box, err = outbox.Open(ctx, cfg)
	return err
}

// wallClock has no monotonic reading, which would hide a jump from Sub and After.
func (h *handler) wallClock() time.Time {
	return time.Now().Round(0).Add(time.Duration(h.clockOffset.Load()) * time.Millisecond)
}

// write stores the label as the record's Meta: atomic with it, and never sent.
func (h *handler) write(ctx context.Context, req adapter.Request) error {
	w := outbox.Write{Entity: req.Entity, Type: req.Type, Payload: req.Payload, EntityVersion: req.Version, Meta: req.Write}
	if req.Delete {
		w.Type = strings.TrimSuffix(w.Type, ".deleted") + ".deleted"
	}
	if len(req.After) > 0 {
		unsent, err := h.unsentIDs(ctx)
		if err != nil {
			return err
		}
		for _, label := range req.After {
			w.After = append(w.After, unsent[label]...) // nothing, if it is sent already
		}
	}
	_, err := h.box.Append(ctx, w)
	return err
}

func (h *handler) undo(ctx context.Context, label string) error {
	unsent, err := h.unsentIDs(ctx)
	if err != nil {
		return err
	}
	ids := unsent[label]
	if len(ids) == 0 {
		return fmt.Errorf("write %q is not in the queue", label)
	}
	return h.box.Undo(ctx, ids[len(ids)-1])
}

// unsentIDs maps labels to the IDs of the unsent records that bear them.
func (h *handler) unsentIDs(ctx context.Context) (map[string][]string, error) {
	records, err := h.box.Unsent(ctx)
	ids := map[string][]string{}
	for _, r := range records {
		ids[r.Meta] = append(ids[r.Meta], r.ID)
	}
	return ids, err
}

func (h *handler) status(ctx context.Context) (status adapter.Status, err error) {
	records, err := h.box.Unsent(ctx)
	if err != nil {
		return status, err
	}
	for _, r := range records {
		if r.State() == outbox.Pending {
			status.Pending = append(status.Pending, r.Meta)
			continue
		}
		status.Attention = append(status.Attention, r.Meta)
		if r.Conflict == nil {
			continue
		}
		for _, f := range r.Conflict.Fields {
			status.Conflicts = append(status.Conflicts,
				adapter.Conflict{Write: r.Meta, Field: f.Field, Mine: f.Yours.Value, Theirs: f.Server.Value})
		}
	}
	summary, err := h.box.Summary(ctx)
	status.NearCap = summary.NearFull
	return status, err
}

func milliseconds(n int) time.Duration { return time.Duration(n) * time.Millisecond }
