package outbox

import (
	"context"
	"sync"
)

// Summary is the queue at a glance.
type Summary struct {
	Phase Phase
	// Pending and NeedsAttention count the signed-in user's records.
	Pending, NeedsAttention int
	// Bytes is the size of all users' unsent payloads.
	Bytes int
	// NearFull is set from 80% of Config.MaxBytes. Warn the user.
	NearFull bool
	// Err is what is keeping the whole queue from draining, if anything: a store
	// that cannot be written, or a failed refresh. The outbox keeps trying.
	Err error
}

// Summary reports on the queue as a whole.
func (o *Outbox) Summary(ctx context.Context) (Summary, error) {
	d, err := o.signedIn()
	if err != nil {
		return Summary{}, err
	}
	var s Summary
	s.Phase, s.Err = d.report()
	err = o.store.view(ctx, d.onQueue(func(q queue) error {
		return q.scan(`SELECT count(*) FILTER (WHERE status IN ('pending', 'in-flight')),
			count(*) FILTER (WHERE status IN ('failed', 'conflicted')), (SELECT bytes FROM totals)
			FROM writes INDEXED BY lanes WHERE user = ? AND status != 'sent'`,
			[]any{q.user}, &s.Pending, &s.NeedsAttention, &s.Bytes)
	}))
	s.NearFull = s.Bytes >= o.cfg.MaxBytes-o.cfg.MaxBytes/5
	return s, err
}

// Unsent lists the signed-in user's records that are pending or need attention,
// oldest first. Lay them over the server's data to draw the optimistic view.
func (o *Outbox) Unsent(ctx context.Context) (records []Record, err error) {
	err = o.view(ctx, func(q queue) (err error) {
		records, err = q.records(`INDEXED BY lanes WHERE user = ? AND status != 'sent' ORDER BY seq`, q.user)
		return err
	})
	return records, err
}

// Get returns one of the signed-in user's records. A sent one holds its receipt,
// and is kept until Config.KeepSent later writes have been sent.
func (o *Outbox) Get(ctx context.Context, id string) (r Record, err error) {
	err = o.view(ctx, func(q queue) (err error) {
		r, err = q.get(id)
		return err
	})
	return r, err
}

// Wait returns a record once it is sent or needs attention. If the context ends
// first, the write stays queued.
func (o *Outbox) Wait(ctx context.Context, id string) (Record, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for changes := o.Changes(ctx); ; <-changes {
		if r, err := o.Get(ctx, id); err != nil || r.State() != Pending {
			return r, err
		}
	}
}

// Changes signals whenever the records or the summary may have changed, whichever
// process changed them. Signals merge, so a slow reader holds nothing up. The
// channel closes when the context ends or the outbox closes.
func (o *Outbox) Changes(ctx context.Context) <-chan struct{} {
	ctx, cancel := context.WithCancel(ctx)
	detach := context.AfterFunc(o.life, cancel)
	ch := o.changes.subscribe()
	context.AfterFunc(ctx, func() {
		detach()
		o.changes.unsubscribe(ch)
	})
	return ch
}

type broadcast struct {
	mu          sync.Mutex
	subscribers map[chan struct{}]bool
}

func (b *broadcast) subscribe() chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.subscribers == nil {
		b.subscribers = map[chan struct{}]bool{}
	}
	ch := make(chan struct{}, 1)
	b.subscribers[ch] = true
	return ch
}

func (b *broadcast) unsubscribe(ch chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.subscribers, ch)
	close(ch)
}

func (b *broadcast) notify() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for ch := range b.subscribers {
		nudge(ch)
	}
}

// nudge leaves a signal on a channel of capacity one, unless one is waiting.
func nudge(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
