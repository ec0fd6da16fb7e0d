// Package dialecttest_test runs the whole engine against clients and servers
// that speak as vendors do. They share no code with the dialect package.
package dialecttest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/deadzone/deadzone/suites/adapter"
)

type object = map[string]any

// item is a queued write.
type item struct {
	label, key, entity, note string
}

// sending is one attempt: its items, and the key of the request as a whole.
type sending struct {
	items []item
	key   string
	token string
}

func (s sending) first() item { return s.items[0] }

// message is a request, less the server's address.
type message struct {
	method, path string
	header       map[string]string
	body         []byte
}

// client is a correct in-memory queue, unless a field gives it a bug.
type client struct {
	encode func(sending) message
	// judge says "sent", "rejected", "expired" or "retry". The default goes by the status.
	judge func(status int, body string) string
	// refresh makes the token request and reads its reply. Without it the client lacks auth.
	refresh   func(tokenURL string) string
	batches   bool
	regroups  bool // a retry takes whatever is queued by then, under a new request key
	coalesces bool

	newKeys   bool // bug: a new key for every attempt
	entityKey bool // bug, unless keys are natural: the entity is the key
	keepsSent bool // bug: never dequeues
}

type running struct {
	client
	start adapter.Request
	wake  chan struct{}
	done  sync.WaitGroup

	mu        sync.Mutex
	queue     []item
	inFlight  int
	attention []string
}

func (r *running) Close() error {
	r.done.Wait()
	return nil
}

func (r *running) Handle(ctx context.Context, req adapter.Request) (reply adapter.Reply, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch req.Op {
	case adapter.OpStart:
		r.start, r.wake = req, make(chan struct{}, 1)
		r.done.Go(func() { r.drain(ctx) })
		if r.refresh != nil {
			reply.Can = []string{adapter.CanAuth}
		}
	case adapter.OpWrite:
		var payload struct{ Note string }
		if err := json.Unmarshal(req.Payload, &payload); err != nil {
			return reply, err
		}
		it := item{label: req.Write, key: uuid.NewString(), entity: req.Entity, note: payload.Note}
		if r.entityKey {
			it.key = it.entity
		}
		if last := len(r.queue) - 1; r.coalesces && last >= r.inFlight && r.queue[last].entity == it.entity {
			it.label, r.queue = r.queue[last].label+" "+it.label, r.queue[:last]
		}
		r.queue = append(r.queue, it)
		select {
		case r.wake <- struct{}{}:
		default:
		}
	case adapter.OpStatus:
		for _, it := range r.queue {
			reply.Pending = append(reply.Pending, strings.Fields(it.label)...)
		}
		reply.Attention = slices.Clone(r.attention)
	}
	return reply, nil
}

// next takes the head of the queue into flight. An attempt that is being retried stays as it was.
func (r *running) next(s sending) sending {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.items == nil || r.regroups {
		if r.inFlight = min(1, len(r.queue)); r.batches {
			r.inFlight = len(r.queue)
		}
		if r.inFlight == 0 {
			return sending{}
		}
		s = sending{items: slices.Clone(r.queue[:r.inFlight]), key: r.queue[0].key}
		if r.batches {
			s.key = uuid.NewString()
		}
	}
	if s.token = r.start.Token; r.newKeys {
		s.key = uuid.NewString()
		for i := range s.items {
			s.items[i].key = uuid.NewString()
		}
	}
	return s
}

func (r *running) drain(ctx context.Context) {
	for s := r.next(sending{}); ctx.Err() == nil; s = r.next(s) {
		wake, pause := r.wake, time.Hour
		if s.items != nil {
			outcome, wait := r.attempt(ctx, s)
			if outcome == "sent" && !r.keepsSent || outcome == "rejected" {
				r.dequeue(outcome)
				s = sending{}
				continue
			}
			if outcome == "expired" {
				token := r.refresh(r.start.TokenURL)
				r.mu.Lock()
				if token != "" {
					r.start.Token = token
				}
				r.mu.Unlock()
			}
			wake, pause = nil, max(wait, time.Duration(r.start.Timing.RetryMaxMS)*time.Millisecond)
		}
		select {
		case <-wake:
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (r *running) dequeue(outcome string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, it := range r.queue[:r.inFlight] {
		if outcome == "rejected" {
			r.attention = append(r.attention, strings.Fields(it.label)...)
		}
	}
	r.queue, r.inFlight = r.queue[r.inFlight:], 0
}

var transport = &http.Transport{DisableKeepAlives: true}

func (r *running) attempt(ctx context.Context, s sending) (outcome string, wait time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(r.start.Timing.TimeoutMS)*time.Millisecond)
	defer cancel()
	m := r.encode(s)
	req, err := http.NewRequestWithContext(ctx, m.method, r.start.URL+m.path, bytes.NewReader(m.body))
	if err != nil {
		panic(err)
	}
	for name, value := range m.header {
		req.Header.Set(name, value)
	}
	reply, err := transport.RoundTrip(req)
	if err != nil {
		return "retry", 0
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || !json.Valid(body) {
		return "retry", 0
	}
	seconds, _ := strconv.Atoi(reply.Header.Get("Retry-After"))
	wait = time.Duration(seconds) * time.Second
	if date, err := http.ParseTime(reply.Header.Get("Retry-After")); err == nil {
		wait = time.Until(date)
	}
	if r.judge != nil {
		return r.judge(reply.StatusCode, string(body)), wait
	}
	return byStatus(reply.StatusCode), wait
}

func byStatus(status int) string {
	switch {
	case status < 300:
		return "sent"
	case status == http.StatusUnauthorized:
		return "expired"
	case status < 400 || status >= 500 || slices.Contains([]int{408, 409, 425, 429}, status):
		return "retry"
	}
	return "rejected"
}
