package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

// drain sends one user's writes, from sign-in until sign-out. Its loop does the
// I/O that its machine allows.
type drain struct {
	o     *Outbox
	user  string
	epoch time.Time
	wake  chan struct{}
	tasks sync.WaitGroup // attempts and refreshes

	// The loop's own.
	lease     *lease // nil unless held
	rival     leaseWatch
	unsettled []attempt // ended, and not yet in the store
	hasten    bool
	commits   int64
	shown     string

	mu         sync.Mutex
	machine    machine
	ended      []attempt
	link       context.Context // of all requests; ends on going offline or losing the lease
	cut        context.CancelFunc
	storeErr   error
	refreshErr error
}

// attempt is one request for one write.
type attempt struct {
	record   Record
	lease    *lease
	tokenAge int
	ended    instant
	outcome
}

var errLeaseLost = errors.New("another process took over")

func newDrain(o *Outbox, user, token string, online bool) *drain {
	d := &drain{o: o, user: user, epoch: time.Now(), wake: make(chan struct{}, 1)}
	d.machine = machine{cfg: &o.cfg, online: online, token: token}
	d.link, d.cut = context.WithCancel(o.life)
	return d
}

func (d *drain) now() instant { return time.Since(d.epoch) }

func (d *drain) onQueue(fn func(queue) error) func(*database) error {
	return func(db *database) error { return fn(queue{db, &d.o.cfg, d.user}) }
}

// apply gives the machine an event, ends the requests that it no longer allows,
// and returns a copy of it.
func (d *drain) apply(event func(*machine)) machine {
	d.mu.Lock()
	defer d.mu.Unlock()
	before := d.machine
	event(&d.machine)
	if before.online && !d.machine.online || before.holder && !d.machine.holder {
		d.cut()
		d.link, d.cut = context.WithCancel(d.o.life)
	}
	return d.machine
}

// signal is apply from outside the loop.
func (d *drain) signal(event func(*machine)) {
	d.apply(event)
	nudge(d.wake)
}

func (d *drain) state() machine { return d.apply(func(*machine) {}) }

func (d *drain) report() (Phase, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.machine.expired {
		return d.machine.phase(d.now()), cmp.Or(d.storeErr, d.refreshErr)
	}
	return d.machine.phase(d.now()), d.storeErr
}

func (d *drain) run() {
	defer d.finish()
	poll, alarm := time.NewTicker(d.o.cfg.Poll), time.NewTimer(never)
	defer poll.Stop()
	defer alarm.Stop()
	for {
		next, err := d.step(d.o.life)
		if err != nil {
			next = never // the next poll tries again
		}
		m := d.apply(func(*machine) { d.storeErr = err })
		if m.leaving && m.inFlight == 0 {
			return
		}
		if shown := fmt.Sprint(d.report()); shown != d.shown {
			d.shown = shown
			d.o.changes.notify()
		}
		alarm.Reset(next - d.now())
		select {
		case <-d.o.life.Done():
			return
		case <-d.wake:
		case <-alarm.C:
		case <-poll.C:
			d.rival.silent++
			if m := d.state(); d.lease != nil && (m.wantsLease() || m.inFlight > 0) && !d.lease.renew() {
				d.resign()
			}
		}
	}
}

// finish records what the last attempts came to. If it cannot, they are left in
// flight, as after a crash, and the next lease holder repeats them.
func (d *drain) finish() {
	d.apply(func(m *machine) {
		m.leave()
		d.cut()
	})
	d.tasks.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), 2*d.o.cfg.Lease)
	defer cancel()
	_, _ = d.step(ctx)
	d.resign()
}

// step does all that can be done now, and says when there will be more.
func (d *drain) step(ctx context.Context) (next instant, err error) {
	var view outlook
	err = d.o.store.view(ctx, d.onQueue(func(q queue) (err error) {
		view, err = q.outlook()
		return err
	}))
	if err != nil {
		return never, err
	}
	if view.commits != d.commits {
		d.commits = view.commits
		d.o.changes.notify()
	}
	if d.lease != nil && d.lease.name != view.holder {
		d.resign()
	}
	m := d.apply(func(m *machine) {
		d.unsettled, d.ended = append(d.unsettled, d.ended...), nil
		d.hasten, m.linkBack = d.hasten || m.linkBack, false
	})

	switch now := d.now(); {
	case d.lease == nil && m.wantsLease():
		return d.contend(ctx, view.holder)
	case d.lease == nil:
		return never, nil
	case len(d.unsettled) > 0 || d.hasten || view.nextDue <= now && m.slots(now) > 0:
		return now, d.exchange(ctx)
	}
	m = d.apply(func(m *machine) {
		if link, age := d.link, m.tokenAge; m.startRefresh(d.now()) {
			d.tasks.Go(func() { d.refresh(link, age) })
		}
	})
	return m.nextAction(view.nextDue), nil
}

// contend takes the lease from holder, if it has lapsed.
func (d *drain) contend(ctx context.Context, holder string) (next instant, err error) {
	dir := d.o.store.dir
	if lapsed, err := d.rival.lapsed(dir, holder, int(d.o.cfg.Lease/d.o.cfg.Poll)); !lapsed {
		return never, d.o.store.explain(err)
	}
	mine, err := newLease(dir)
	if err == nil {
		err = d.asHolder(ctx, holder, func(q queue) error { return q.takeOver(mine.name, d.now()) })
	}
	if err != nil {
		mine.drop()
		if errors.Is(err, errLeaseLost) {
			return 0, nil
		}
		return never, err
	}
	_ = os.Remove(leasePath(dir, holder)) // usually gone already
	d.lease = mine
	d.apply(func(m *machine) { m.holder = true })
	return 0, nil
}

func (d *drain) resign() {
	if d.lease != nil {
		d.apply(func(m *machine) { m.holder = false })
		d.lease.drop()
		d.lease = nil
	}
}

// asHolder runs a transaction only while the lease is in that holder's name. So a
// process that thaws after a takeover can change nothing.
func (d *drain) asHolder(ctx context.Context, holder string, fn func(queue) error) error {
	return d.o.store.update(ctx, d.onQueue(func(q queue) error {
		view, err := q.outlook()
		if err != nil {
			return err
		}
		if view.holder != holder {
			return errLeaseLost
		}
		return fn(q)
	}))
}

// exchange settles the ended attempts and starts new ones, in one commit.
func (d *drain) exchange(ctx context.Context) error {
	var claimed []Record
	var link context.Context
	err := d.asHolder(ctx, d.lease.name, func(q queue) (err error) {
		for _, a := range d.unsettled {
			if a.lease != d.lease {
				continue // its write was made pending again at the takeover
			}
			if err := q.settle(a); err != nil {
				return err
			}
		}
		if d.hasten {
			if err := q.hasten(d.now()); err != nil {
				return err
			}
		}
		// Read inside the transaction, so that a write appended after going
		// offline or signing out is never claimed on the strength of older news.
		m := d.apply(func(*machine) { link = d.link })
		claimed, err = q.claim(m.slots(d.now()), d.now())
		return err
	})
	if errors.Is(err, errLeaseLost) {
		return nil // the next step resigns
	} else if err != nil {
		return err
	}
	d.unsettled, d.hasten = nil, false
	d.apply(func(m *machine) { m.inFlight += len(claimed) })
	for _, r := range claimed {
		a := attempt{record: r, lease: d.lease}
		d.tasks.Go(func() { d.send(link, a) })
	}
	return nil
}

func (d *drain) send(link context.Context, a attempt) {
	// The commit took time, in which the process may even have been frozen.
	m := d.state()
	if link.Err() == nil && !m.expired && a.lease.renew() {
		a.outcome = d.o.cfg.send(link, a.record, m.token)
	} else {
		a.outcome = outcome{result: unsent, reason: "sending stopped before the request left"}
	}
	a.tokenAge, a.ended = m.tokenAge, d.now()
	d.signal(func(m *machine) {
		m.attemptEnded(a)
		d.ended = append(d.ended, a)
	})
}

func (d *drain) refresh(link context.Context, tokenAge int) {
	ctx, cancel := context.WithTimeout(link, d.o.cfg.Timeout)
	defer cancel()
	token, err := d.o.cfg.Refresh(ctx, d.user)
	if err == nil && token == "" {
		err = errors.New("the new token is empty")
	}
	if err != nil {
		err = fmt.Errorf("outbox: refresh: %w", err)
	}
	d.signal(func(m *machine) {
		m.refreshEnded(token, err == nil, tokenAge, d.now())
		d.refreshErr = err
	})
}
