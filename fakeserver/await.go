package fakeserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// AwaitHeld waits until at least n requests or replies are being held.
func (f *Fake) AwaitHeld(ctx context.Context, n int) error {
	held := 0
	err := f.await(ctx, func() bool {
		held = 0
		for _, h := range f.holds {
			if h.begun {
				held++
			}
		}
		return held >= n
	})
	if err != nil {
		return fmt.Errorf("%d held, not %d: %w", held, n, err)
	}
	return nil
}

// AwaitFired waits until no fault is unfired. If it gives up, its error names those that are.
func (f *Fake) AwaitFired(ctx context.Context) error {
	err := f.await(ctx, func() bool { return !slices.ContainsFunc(f.script.all, (*scripted).unfired) })
	if err != nil {
		return errors.Join(f.Verify(), err)
	}
	return nil
}

// await calls done under the lock, after each change, until it is true.
func (f *Fake) await(ctx context.Context, done func() bool) error {
	for {
		f.mu.Lock()
		if done() {
			f.mu.Unlock()
			return nil
		}
		if f.changed == nil {
			f.changed = make(chan struct{})
		}
		changed := f.changed
		f.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-f.ctx.Done():
			return errors.New("the fake is closed")
		}
	}
}

// announce wakes whoever waits for a change. The caller holds f.mu.
func (f *Fake) announce() {
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}
