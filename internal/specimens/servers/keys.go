package main

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"
)

// once is the idempotency layer.
func (s *server) once(r *http.Request, user string) reply {
	key := s.identify(r, user)
	body, err := io.ReadAll(r.Body)
	var o order
	if err != nil || json.Unmarshal(body, &o) != nil {
		return s.unreadable(key)
	}
	o.User = user
	fingerprint := r.Method + r.URL.Path + string(body)
	if s.has(ignoresRoute) {
		fingerprint = string(body)
	}
	if s.has(swallowsEqual) {
		key = fingerprint
	}

	lockName := key
	if s.has(locksKeyAndBody) {
		lockName += fingerprint
	}
	unlock, waited := s.lock(lockName)
	if unlock == nil {
		return s.busy()
	}
	if waited && s.has(loserHangs) {
		unlock(false)
		<-r.Context().Done()
	}
	defer func() { unlock(s.has(hangUpKeepsLock) && r.Context().Err() != nil) }()

	used, found := s.lookUp(key)
	if s.has(hangUpDropsLock) {
		select {
		case <-r.Context().Done():
			unlock(false)
			time.Sleep(time.Second) // the handler goes on, and the retry overtakes it
		case <-time.After(200 * time.Millisecond):
		}
	}
	switch {
	case !found || s.has(reapplies):
		return s.place(r, o, usedKey{Key: key, Fingerprint: fingerprint})
	case used.Fingerprint == fingerprint || s.has(noFingerprint) || waited && s.has(loserSkipsCompare):
		return s.replay(used.Reply, waited)
	case s.has(reuseOverwrites):
		o.ID, _ = used.Reply.Body["id"].(string)
		s.journal.transact(func() { s.journal.commit(entry{Delete: o.ID, Order: &o}) })
		return used.Reply
	case s.has(reuseCrashes):
		return refusal(http.StatusInternalServerError, "unique constraint violated")
	case s.has(reuseIs409):
		return refusal(http.StatusConflict, "the key is in use")
	}
	return refusal(http.StatusUnprocessableEntity, "the key was used for another request")
}

// identify gives the key with whatever it is scoped to.
func (s *server) identify(r *http.Request, user string) string {
	scope := user
	switch {
	case s.has(usersShareKeys):
		scope = ""
	case s.has(tokenOwnsKeys):
		scope = r.Header.Get("Authorization")
	case s.has(routeIsNew):
		scope += r.Method + r.URL.Path
	}
	return scope + " " + r.Header.Get("Idempotency-Key")
}

func (s *server) lookUp(key string) (used usedKey, found bool) {
	const recent = 256
	s.journal.transact(func() {
		keys := s.journal.keys
		if s.has(forgetsOldKeys) {
			keys = keys[max(0, len(keys)-recent):]
		}
		if i := slices.IndexFunc(keys, func(k usedKey) bool { return k.Key == key }); i >= 0 {
			used, found = keys[i], true
		}
	})
	return used, found
}

func (s *server) unreadable(key string) reply {
	re := refusal(http.StatusBadRequest, "the body is not an order")
	if s.has(halfSpendsKey) {
		s.journal.transact(func() { s.journal.commit(entry{Key: &usedKey{Key: key, Reply: re}}) })
	}
	if s.has(halfKeepsLock) {
		if unlock, _ := s.lock(key); unlock != nil {
			unlock(true)
		}
	}
	return re
}

func (s *server) busy() reply {
	if s.has(busyIs503) {
		return refusal(http.StatusServiceUnavailable, "try again")
	}
	// A type that the reference wire would take as final, which this API knows nothing of.
	return reply{Status: http.StatusConflict, Body: map[string]any{"type": "/problems/conflict"}}
}

func (s *server) replay(re reply, waited bool) reply {
	re.Body = maps.Clone(re.Body)
	switch {
	case s.has(saysAlreadyDone):
		re.Status, re.Body = http.StatusOK, map[string]any{"status": "already done"}
	case s.has(refusesReplay):
		re.Status = http.StatusBadRequest
	case s.has(replayConflicts):
		re.Status = http.StatusConflict
	case s.has(movesLocation):
		re.Location = "/orders"
	case waited && s.has(loserGetsNewID):
		re.Body["id"] = rand.Text()
	case waited && s.has(loserGetsNothing):
		return reply{Status: http.StatusAccepted}
	case s.has(marksReplays):
		re.Status, re.Body["replayed"], re.Body["replayedAs"] = http.StatusOK, true, rand.Text()
	}
	return re
}
