package main

import (
	"cmp"
	"net/http"
	"strings"
)

const (
	disabled  = "disabled"
	pending   = "pending"
	delivered = "delivered"
	failed    = "failed"
	unknown   = "unknown"
)

// notify tells the provider of an order that is already committed.
func (s *server) notify(o order) {
	state := s.post(o)
	if state == unknown && s.has(resendsUnknown) {
		state = s.post(o)
	}
	if state == unknown && s.has(unknownIsFailed) {
		state = failed
	}
	outcome := entry{Notices: map[string]string{o.SKU: state}}
	if state == failed && s.has(deletesWithNotice) {
		outcome.Delete = o.ID
	}
	s.journal.transact(func() { s.journal.commit(outcome) })
}

func (s *server) post(o order) (state string) {
	if s.has(neverNotifies) {
		return delivered
	}
	client := http.Client{Timeout: providerTimeout}
	resp, err := client.Post(s.provider, "text/plain", strings.NewReader("Thank you for your order: "+o.Note))
	if err != nil {
		return unknown
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return failed
	}
	return delivered
}

func (s *server) notice(r *http.Request, _ string) reply {
	sku := r.PathValue("sku")
	var state string
	var exists bool
	s.journal.transact(func() { state, exists = cmp.Or(s.journal.notices[sku], pending), s.journal.version(sku) > 0 })
	switch {
	case !exists:
		return refusal(http.StatusNotFound, "no such order")
	case s.provider == "" && s.has(disabledIsFailed):
		state = failed
	case s.provider == "":
		state = disabled
	}
	return reply{Status: http.StatusOK, Body: map[string]any{"state": state}}
}
