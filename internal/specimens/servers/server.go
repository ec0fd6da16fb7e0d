package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"time"
)

var users = map[string]string{"Bearer ana-1": "ana", "Bearer ana-2": "ana", "Bearer ben-1": "ben"}

type server struct {
	dir, provider string
	window        time.Duration
	traits        []trait
	journal       *journal
}

// has reports whether the server has any of the traits.
func (s *server) has(traits ...trait) bool {
	return slices.ContainsFunc(traits, func(t trait) bool { return slices.Contains(s.traits, t) })
}

// work stands for a round trip to a database.
func (s *server) work() {
	if s.window >= time.Millisecond {
		time.Sleep(s.window)
		return
	}
	// A sleep this short would be rounded up.
	for began := time.Now(); time.Since(began) < s.window; {
		runtime.Gosched()
	}
}

type reply struct {
	Status   int
	Location string
	Body     map[string]any
}

func refusal(status int, why string) reply {
	return reply{Status: status, Body: map[string]any{"error": why}}
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, answer func(r *http.Request, user string) reply) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			re := refusal(http.StatusUnauthorized, "unknown token")
			if user := users[r.Header.Get("Authorization")]; user != "" {
				re = answer(r, user)
			}
			if re.Location != "" && s.has(linksByHost) {
				re.Location = "http://" + r.Host + re.Location
			}
			if re.Location != "" {
				w.Header().Set("Location", re.Location)
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(re.Status)
			if re.Body != nil {
				_ = json.NewEncoder(w).Encode(re.Body) // the client may have hung up
			}
		})
	}
	handle("POST /orders", s.once)
	handle("POST /refunds", s.once)
	handle("POST /products", s.once)
	handle("PATCH /orders", s.once)
	handle("GET /orders", s.list)
	handle("GET /notices/{sku}", s.notice)
	return mux
}

// refuses checks an order against those before it, inside a transaction.
func (s *server) refuses(r *http.Request, o order) (reply, bool) {
	version, based := s.journal.version(o.SKU), r.Header.Get("If-Match")
	switch {
	case r.URL.Path == "/products" && version > 0 && !s.has(createsTwice):
		return refusal(http.StatusConflict, "the product exists"), true
	case based != "" && based != strconv.Itoa(version):
		return refusal(http.StatusPreconditionFailed, "the order has changed"), true
	case s.has(refusesEqual) && slices.ContainsFunc(s.journal.orders, func(earlier order) bool { return earlier.Note == o.Note }):
		return refusal(http.StatusConflict, "duplicate order"), true
	}
	return reply{}, false
}

// place makes an order and spends its key.
func (s *server) place(r *http.Request, o order, key usedKey) (re reply) {
	var refused bool
	if s.has(losesUpdate) {
		s.journal.transact(func() { re, refused = s.refuses(r, o) })
	}
	s.work()
	if s.has(failsWithNotice) && s.provider != "" && s.post(o) != delivered {
		return refusal(http.StatusBadGateway, "could not notify")
	}
	var later entry
	s.journal.transact(func() {
		if !s.has(losesUpdate) {
			re, refused = s.refuses(r, o)
		}
		if !refused {
			o.ID, o.At = rand.Text(), time.Now()
			re = s.receipt(o)
			key.Reply = re
			later = s.commit(&o, &key)
		}
	})
	if refused {
		return re
	}
	s.commitLate(r.Context(), later)
	if s.provider != "" {
		go s.notify(o)
	}
	return re
}

func (s *server) receipt(o order) reply {
	body := map[string]any{"id": o.ID, "sku": o.SKU, "version": s.journal.version(o.SKU) + 1}
	if s.has(insertsTwice) {
		body["version"] = s.journal.version(o.SKU) + 2
	}
	if s.has(claimsDelivery) {
		body["notified"] = true
	}
	if s.has(marksReplays) {
		body["replayed"] = false
	}
	return reply{Status: http.StatusCreated, Location: "/orders/" + o.ID, Body: body}
}

// commit stores an order with its key, and returns the part that a bug leaves for later.
func (s *server) commit(o *order, key *usedKey) (later entry) {
	switch {
	case s.has(orderBeforeKey, hangUpCancelsKey):
		s.journal.commit(entry{Order: o})
		return entry{Key: key}
	case s.has(keyBeforeOrder):
		s.journal.commit(entry{Key: key})
		return entry{Order: o}
	case s.has(insertsTwice):
		again := *o
		again.ID = rand.Text()
		s.journal.commit(entry{Order: o, Key: key})
		s.journal.commit(entry{Order: &again})
	case s.has(keysInMemory):
		s.journal.commit(entry{Order: o})
		s.journal.remember(entry{Key: key})
	case s.has(ordersInMemory):
		s.journal.commit(entry{Key: key})
		s.journal.remember(entry{Order: o})
	default:
		s.journal.commit(entry{Order: o, Key: key})
	}
	return entry{}
}

func (s *server) commitLate(request context.Context, e entry) {
	if e.Order == nil && e.Key == nil {
		return
	}
	s.work()
	if request.Err() == nil || !s.has(hangUpCancelsKey) {
		s.journal.transact(func() { s.journal.commit(e) })
	}
}

func (s *server) list(_ *http.Request, user string) reply {
	var shown []order
	s.journal.transact(func() {
		for _, o := range s.journal.orders {
			if o.User != user && !s.has(showsAll) || s.has(showsLate) && time.Since(o.At) < settleTime {
				continue
			}
			if s.has(showsLatest) {
				shown = slices.DeleteFunc(shown, func(earlier order) bool { return earlier.SKU == o.SKU })
			}
			shown = append(shown, o)
		}
	})
	return reply{Status: http.StatusOK, Body: map[string]any{"orders": shown}}
}
