package clients

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/deadzone/deadzone/suites/adapter"
)

// client is one instance of a specimen.
type client struct {
	Specimen
	http    *http.Client
	start   adapter.Request
	wakeUp  chan struct{}
	tried   chan struct{} // an attempt has ended
	running sync.WaitGroup
	stop    context.CancelFunc

	mu          sync.Mutex
	store       *store
	instance    string
	chance      *mathrand.Rand
	user, token string
	online      bool
	clockOffset time.Duration
	paused      bool
	sending     map[string]bool // by ID
	failedHere  map[string]bool // by ID: this instance set its retry time
	timedOut    bool            // the last request did
	lastReceipt string
}

func newClient(s Specimen, dial Dial) *client {
	return &client{
		Specimen: s, wakeUp: make(chan struct{}, 1), tried: make(chan struct{}, 1), instance: rand.Text(),
		chance: mathrand.New(mathrand.NewPCG(1, 2)), sending: map[string]bool{}, failedHere: map[string]bool{},
		http: &http.Client{Transport: &http.Transport{DialContext: dial, MaxIdleConnsPerHost: mostLanes}},
	}
}

func (c *client) has(q quirk) bool { return slices.Contains(c.quirks, q) }

func (c *client) capabilities() []string {
	if c.has(noCapabilities) {
		return nil
	}
	can := []string{
		adapter.CanNetwork, adapter.CanAuth, adapter.CanUsers, adapter.CanConflicts,
		adapter.CanDepends, adapter.CanDelete, adapter.CanCap, adapter.CanClock,
	}
	if c.has(sharesStore) {
		can = append(can, adapter.CanShared)
	}
	return can
}

func (c *client) Handle(ctx context.Context, req adapter.Request) (reply adapter.Reply, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil {
		return reply, ctx.Err()
	}
	if req.ClockOffsetMS != nil {
		c.clockOffset = time.Duration(*req.ClockOffsetMS) * time.Millisecond
	}
	if req.Op == adapter.OpStart {
		return adapter.Reply{Name: c.Name, Can: c.capabilities()}, c.launch(ctx, req)
	}
	c.store.catchUp()
	switch {
	case req.Op == adapter.OpStatus:
		return adapter.Reply{Status: c.status()}, nil
	case req.Op == adapter.OpWrite:
		return reply, c.write(ctx, req)
	case c.has(noCapabilities):
		return reply, fmt.Errorf("%s is not among its capabilities", req.Op)
	case req.Op == adapter.OpNetwork:
		c.setOnline(*req.Online)
	case req.Op == adapter.OpSignIn:
		c.user, c.token = req.User, req.Token
	case req.Op == adapter.OpUndo:
		err = c.undo(req.Write)
	}
	c.nudge()
	return reply, err
}

func (c *client) Close() error {
	c.mu.Lock()
	store := c.store
	if store != nil {
		c.stop()
	}
	c.mu.Unlock()
	if store == nil {
		return nil
	}
	c.running.Wait()
	c.http.CloseIdleConnections()
	return store.file.Close()
}

func (c *client) launch(ctx context.Context, req adapter.Request) (err error) {
	if c.store, err = openStore(req.Dir); err != nil {
		return err
	}
	c.start, c.user, c.token, c.online = req, req.User, req.Token, *req.Online
	if c.has(forgetsRejection) {
		for _, r := range c.store.in(attention) {
			c.store.drop(r)
		}
	}
	if c.has(resendsAtLaunch) {
		c.requeueRejected()
	}
	if c.has(keyInMemory) {
		c.rekey(c.store.in(pending)...)
	}
	c.paused = c.has(neverSends) || c.has(firstResumeBlocks) && !c.online && len(c.store.in(pending)) > 0
	if _, err := os.Stat(c.pauseFile()); err == nil {
		c.paused = true
	}
	ctx, c.stop = context.WithCancel(ctx)
	c.running.Go(func() { c.drain(ctx) })
	return nil
}

func (c *client) rekey(records ...*record) {
	for _, r := range records {
		r.Key = rand.Text()
		c.store.put(*r)
	}
}

func (c *client) setOnline(online bool) {
	c.online = online
	interrupted := c.store.where(func(r *record) bool { return r.State == pending && r.Attempts > 0 })
	if online && c.has(newKeyAtOnline) {
		c.rekey(interrupted...)
	} else if !online && c.has(dropsAtOffline) {
		c.store.drop(interrupted...)
	}
}

func (c *client) write(ctx context.Context, req adapter.Request) error {
	r := record{
		ID: rand.Text(), Key: rand.Text(), Label: req.Write, User: c.user,
		Entity: req.Entity, Type: req.Type, Payload: req.Payload, Version: req.Version, After: req.After, Delete: req.Delete,
	}
	if c.has(contentKey) {
		r.Key = fmt.Sprintf("%x", sha256.Sum256(slices.Concat([]byte(r.Entity), r.Payload)))
	}
	if err := c.makeRoom(len(r.Payload)); err != nil {
		return err
	}
	switch {
	case c.has(staysOnline):
		return c.sendNow(ctx, r)
	case c.has(refusesOffline) && !c.online:
		return errors.New("there is no network")
	case c.has(dropsOffline) && !c.online:
		return nil
	case c.has(persistsLater):
		c.store.byID[r.ID], c.store.records = &r, append(c.store.records, &r)
		c.running.Go(func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.sleep(ctx, 250*time.Millisecond) {
				c.store.put(r)
			}
		})
	default:
		c.store.put(r)
	}
	if c.has(sendsTwice) {
		r.ID, r.Key = rand.Text(), rand.Text()
		c.store.put(r)
	}
	c.nudge()
	if c.has(blocksOffline) || c.has(answersLate) && len(c.store.where(func(r *record) bool { return r.State != gone })) == 1 {
		c.awaitOutcome(ctx, c.store.byID[r.ID])
	}
	return nil
}

// awaitOutcome spares the user a pending mark while the network is only slow.
func (c *client) awaitOutcome(ctx context.Context, r *record) {
	for r.State == pending && (c.online && (!c.failedHere[r.ID] || c.timedOut) || c.has(blocksOffline)) && ctx.Err() == nil {
		c.unlocked(func() {
			select {
			case <-c.tried:
			case <-ctx.Done():
			}
		})
	}
}

func (c *client) ceiling() int { return cmp.Or(c.start.CapBytes, 5<<20) }

func (c *client) queuedBytes() (total int) {
	for _, r := range c.store.records {
		if r.State != gone {
			total += len(r.Payload)
		}
	}
	return total
}

func (c *client) makeRoom(size int) error {
	const newest = 500
	if c.has(keepsNewest) && len(c.store.in(pending)) == newest {
		c.store.drop(c.store.in(pending)[0])
	}
	for c.queuedBytes()+size > c.ceiling() {
		if !c.has(evictsAtCap) {
			return errors.New("the queue is full")
		}
		c.store.drop(c.store.in(pending)[0])
	}
	return nil
}

func (c *client) undo(label string) error {
	unsent := c.store.where(func(r *record) bool { return r.Label == label && r.State == pending && r.Attempts == 0 })
	if len(unsent) == 0 {
		return errors.New("it has already left")
	}
	c.store.drop(unsent...)
	return nil
}

func (c *client) status() (status adapter.Status) {
	for _, r := range c.store.records {
		switch {
		case r.User != c.user:
		case r.State == attention:
			status.Attention = append(status.Attention, r.Label)
			status.Conflicts = append(status.Conflicts, r.Conflicts...)
		case r.State == pending && (!r.Delete || !c.has(deletesAtOnce)):
			status.Pending = append(status.Pending, r.Label)
		}
	}
	status.NearCap = c.queuedBytes() >= c.ceiling()*4/5 && !c.has(noCapWarning)
	return status
}

// unlocked lets others use the client while f waits.
func (c *client) unlocked(f func()) {
	c.mu.Unlock()
	defer c.mu.Lock()
	f()
}

// sleep reports whether the client is still alive after d.
func (c *client) sleep(ctx context.Context, d time.Duration) bool {
	c.unlocked(func() {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	})
	return ctx.Err() == nil
}

func (c *client) wallClock() time.Time { return time.Now().Round(0).Add(c.clockOffset) }

func millis(n int) time.Duration { return time.Duration(n) * time.Millisecond }
