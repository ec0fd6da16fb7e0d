// Package outbox is a durable queue of writes for a client on a bad network.
//
// [Outbox.Append] stores a write, with the idempotency key that all its attempts
// will carry, before it returns. The outbox then sends it until the server gives
// a receipt or a refusal: through outages, expired tokens, crashes and clock
// jumps. Writes to one entity go in order, and entities go side by side. A
// refused write stays until the user retries, edits or discards it.
//
// Queue facts that the user has already made true, such as a delivery or a
// report. Do not queue what only the server can decide, such as a payment or a
// claim on limited stock, and do not queue reads.
package outbox

import (
	"context"
	"sync"
)

// Outbox is one process's handle on a store. It is safe for concurrent use.
type Outbox struct {
	cfg     Config
	store   *store
	changes broadcast

	life   context.Context // ends at Close
	end    context.CancelFunc
	drains sync.WaitGroup

	mu     sync.Mutex
	online bool
	drain  *drain // the signed-in user's, or nil
}

// Open opens or creates the store in cfg.Dir and starts to drain it. The context
// bounds the opening only; the outbox runs until Close.
func Open(ctx context.Context, cfg Config) (*Outbox, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	o := &Outbox{cfg: cfg, online: !cfg.Offline}
	if o.store, err = openStore(ctx, cfg.Dir, cfg.Lease/2); err != nil {
		return nil, err
	}
	o.life, o.end = context.WithCancel(context.Background())
	o.SignIn(cfg.User, cfg.Token)
	return o, nil
}

// Close abandons the attempts in flight and closes the store. Unsent writes
// stay in it for the next Open.
func (o *Outbox) Close() error {
	o.mu.Lock()
	o.end()
	o.mu.Unlock()
	o.drains.Wait()
	o.cfg.Client.CloseIdleConnections()
	return o.store.close()
}

// SignIn makes user the owner of new writes, and the only one whose records are
// shown and sent. Other users' writes wait in the store until they return. For
// the user already signed in, it replaces the token and ends a pause.
func (o *Outbox) SignIn(user, token string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.changes.notify()
	if o.drain != nil && o.drain.user == user {
		o.drain.signal(func(m *machine) { m.setToken(token) })
		return
	}
	if o.drain != nil {
		o.drain.signal((*machine).leave)
		o.drain = nil
	}
	if user != "" && o.life.Err() == nil {
		o.drain = newDrain(o, user, token, o.online)
		o.drains.Go(o.drain.run)
	}
}

// SignOut stops sending, and keeps the user's writes for their next SignIn.
func (o *Outbox) SignOut() { o.SignIn("", "") }

// SetOnline passes on the operating system's view of the network. While it is
// false nothing is sent, and true cuts short the backoff of writes that got no
// reply. It is optional: the outbox finds out by itself when a link is back.
func (o *Outbox) SetOnline(online bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.online = online
	if o.drain != nil {
		o.drain.signal(func(m *machine) { m.setOnline(online) })
	}
}

// signedIn returns the drain of the current user.
func (o *Outbox) signedIn() (*drain, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.life.Err() != nil:
		return nil, ErrClosed
	case o.drain == nil:
		return nil, ErrSignedOut
	}
	return o.drain, nil
}

// change runs one transaction on the signed-in user's queue, and tells the
// drain and the subscribers.
func (o *Outbox) change(ctx context.Context, fn func(queue) error) error {
	d, err := o.signedIn()
	if err != nil {
		return err
	}
	if err := o.store.update(ctx, d.onQueue(fn)); err != nil {
		return err
	}
	nudge(d.wake)
	o.changes.notify()
	return nil
}

// view reads the signed-in user's queue.
func (o *Outbox) view(ctx context.Context, fn func(queue) error) error {
	d, err := o.signedIn()
	if err != nil {
		return err
	}
	return o.store.view(ctx, d.onQueue(fn))
}
