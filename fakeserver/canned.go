package fakeserver

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// Canned is a reply that stands in for the server's own. It is no fault: faults
// strike it as they would a real reply, it need not be asked for, and Heal leaves it.
type Canned struct {
	// A request must match every selector that is set.
	Method string            `yaml:"method" json:"method,omitempty" doc:"Only this HTTP method."`
	Path   string            `yaml:"path" json:"path,omitempty" doc:"Only this URL path; * matches within one segment."`
	Query  map[string]string `yaml:"query" json:"query,omitempty" doc:"Only requests with these query parameters."`
	Header map[string]string `yaml:"header" json:"header,omitempty" doc:"Only requests with these header values."`

	// Wording is the reply. Its status defaults to 200.
	dialect.Wording `yaml:",inline"`
}

// Validate reports a reply that could never be chosen, or sent.
func (c Canned) Validate() error { return cmp.Or(c.route().validate(), validateReply(c.Wording)) }

func (c Canned) route() route { return newRoute(c.Method, c.Path, c.Header) }

// Can adds canned replies. A request gets the first that selects it, and those
// of a later call come before those of an earlier one. A request that none
// selects goes to the server or, if there is none, gets a 404.
func (f *Fake) Can(replies ...Canned) error { return f.Add(replies, nil) }

// can is a canned reply, ready to send.
type can struct {
	route
	query map[string]string
	reply response
}

func newCan(c Canned, d *dialect.Dialect) can {
	c.Status = cmp.Or(c.Status, http.StatusOK)
	return can{c.route(), c.Query, madeUp(c.Wording, d.Mean(c.Status, []byte(c.Body)))}
}

func (c *can) selects(r *http.Request, query func() url.Values) bool {
	if !c.matches(r) {
		return false
	}
	for name, value := range c.query {
		if !slices.Contains(query()[name], value) {
			return false
		}
	}
	return true
}

var accepted = madeUp(dialect.Wording{Status: http.StatusOK, Body: "{}"}, dialect.Saved)

// cannedReply is the answer to a request that goes to no real server.
func (x *exchange) cannedReply() (response, bool) {
	var parsed url.Values
	query := func() url.Values {
		if parsed == nil {
			parsed = x.r.URL.Query()
		}
		return parsed
	}
	for i := len(x.canned) - 1; i >= 0; i-- {
		if x.canned[i].selects(x.r, query) {
			return x.canned[i].reply, true
		}
	}
	switch {
	case x.fake.upstream != nil:
		return response{}, false
	case len(x.canned) == 0:
		return accepted, true
	}
	problem, _ := json.Marshal(map[string]any{"status": http.StatusNotFound, "title": "No canned reply selects " + x.r.Method + " " + x.r.URL.Path})
	return madeUp(dialect.Wording{
		Status: http.StatusNotFound, Headers: map[string]string{"Content-Type": "application/problem+json"}, Body: string(problem),
	}, dialect.Rejected), true
}
