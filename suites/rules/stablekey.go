package rules

import (
	"slices"

	"github.com/deadzone/deadzone/scenarios"
)

const remedyNewKey = "Make the key when the write is queued, store it with the write, and send it on every attempt."

// stableKey: every attempt of a write carries the same key, and different
// writes have different keys.
func stableKey(t *trial) {
	if t.h.Terms.KeyPlace == "" {
		return
	}
	holders := map[string]*write{}
	for _, w := range t.writes {
		if !w.eldest() {
			continue
		}
		keys := w.keys()
		if bare := w.find(func(a *attempt) bool { return a.Key == "" }); bare != nil {
			t.violate(w, by(bare), remedyNewKey+" If it travels elsewhere, or the API has none, say so under key in deadzone.yaml.",
				"attempt %d of write %s carries no key in %s", bare.number, w.Name, t.h.Terms.KeyPlace)
		} else if len(keys) > len(w.twins) {
			fresh := w.find(func(a *attempt) bool { return a.Key == keys[len(w.twins)] })
			t.violate(w, by(fresh), remedyNewKey, "write %s was sent under %d different keys", w.Name, len(keys))
		} else if len(keys) > 0 && len(keys) < t.sentTwins(w) && !t.h.Terms.Coalesces && w.find(inCompany) == nil && w.effects < len(w.twins) {
			t.violate(w, by(w.lastAttempt()), remedyContentKey, "%d writes with equal content were sent under one key", len(w.twins))
		}
		for _, key := range keys {
			holder := holders[key]
			if holder == nil {
				holders[key] = w
			} else if !travelledTogether(holder, w, key) {
				t.violate(w, by(w.find(func(a *attempt) bool { return a.Key == key })),
					"Give each write a random key of its own. If the entity's id is meant to be the key, set key.natural in deadzone.yaml.",
					"writes %s and %s were sent under the same key", holder.Name, w.Name)
			}
		}
	}
}

// sentTwins counts the twins that the client says it has sent, at most one for each attempt.
func (t *trial) sentTwins(w *write) int {
	sent := 0
	for _, twin := range w.twins {
		if t.ending(twin) == scenarios.Sent {
			sent++
		}
	}
	return min(sent, len(w.attempts))
}

func inCompany(a *attempt) bool { return len(a.Writes) > 1 }

// travelledTogether reports whether key is that of a whole batch, which held both writes.
func travelledTogether(one, other *write, key string) bool {
	return other.find(func(a *attempt) bool {
		return a.Key == key && slices.ContainsFunc(one.attempts, func(b *attempt) bool { return b.ID == a.ID && b.Key == key })
	}) != nil
}
