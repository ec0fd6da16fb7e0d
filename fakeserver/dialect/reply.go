package dialect

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Meaning is what a reply tells a client about its write.
type Meaning string

// The meanings of a reply.
const (
	Saved        Meaning = "saved"
	Retry        Meaning = "retry" // not known to be saved
	Unauthorized Meaning = "unauthorized"
	Rejected     Meaning = "rejected"
	Conflicted   Meaning = "conflicted"
)

// Final reports whether the write must now wait for its user.
func (m Meaning) Final() bool { return m == Rejected || m == Conflicted }

// Statuses overrides the usual meaning of HTTP statuses.
type Statuses struct {
	Saved    []int `yaml:"saved" doc:"Statuses outside 2xx that acknowledge a write, such as 303."`
	Retry    []int `yaml:"retry" doc:"Statuses that a client should retry, beyond 408, 425, 429 and 5xx."`
	Rejected []int `yaml:"rejected" doc:"Statuses that are final, beyond the other 4xx."`
}

// Validate reports a status that does not exist or has two meanings.
func (s Statuses) Validate() error {
	all := slices.Concat(s.Saved, s.Retry, s.Rejected)
	for i, status := range all {
		if err := CheckStatus(status); err != nil {
			return err
		}
		if slices.Contains(all[:i], status) {
			return fmt.Errorf("status %d is listed twice", status)
		}
	}
	return nil
}

// CheckStatus reports a number that cannot be the status of a final reply.
func CheckStatus(status int) error {
	if status < 200 || status > 599 {
		return fmt.Errorf("status %d is not between 200 and 599", status)
	}
	return nil
}

// Wording is a reply to be made up.
type Wording struct {
	Status  int               `yaml:"status" json:"status,omitempty" doc:"HTTP status."`
	Headers map[string]string `yaml:"headers" json:"headers,omitempty" doc:"Reply headers."`
	Body    string            `yaml:"body" json:"body,omitempty" doc:"Reply body."`
}

// Validate reports a status or a header that cannot exist.
func (w Wording) Validate() error {
	for _, name := range slices.Sorted(maps.Keys(w.Headers)) {
		if err := CheckHeaderName(name); err != nil {
			return err
		}
	}
	if w.Status == 0 {
		return nil
	}
	return CheckStatus(w.Status)
}

// Header returns the headers, with a Content-Type that fits the body if they name none.
func (w Wording) Header() http.Header {
	header := make(http.Header, len(w.Headers)+1)
	for name, value := range w.Headers {
		header.Set(name, value)
	}
	if body := strings.TrimSpace(w.Body); header.Get("Content-Type") == "" && (strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[")) {
		header.Set("Content-Type", "application/json")
	}
	return header
}

// Replies is how an API words the replies that the fake makes up in its name.
// Each defaults to a problem document.
type Replies struct {
	Rejected     *Wording `yaml:"rejected" doc:"A final refusal of a write. The status defaults to 422. It may hold {{key}}, {{request.PATH}} and {{items}}."`
	RejectedItem string   `yaml:"rejected_item" doc:"For a batch: the refusal of one item, with {{key}} and {{item.PATH}}. The body of rejected holds them, joined by commas, as {{items}}."`
	InFlight     *Wording `yaml:"in_flight" doc:"The first attempt is still running. The status defaults to 409."`
	Unauthorized *Wording `yaml:"unauthorized" doc:"The token has expired. The status defaults to 401."`
	Error        *Wording `yaml:"error" doc:"Headers and body for any other status that a fault answers with."`
}

// Rejection is the reply that refuses a write for good.
func (r Replies) Rejection() Wording {
	return worded(r.Rejected, http.StatusUnprocessableEntity, "invalid", "The write is not valid.")
}

// StillInFlight is the reply to an attempt that meets its original.
func (r Replies) StillInFlight() Wording {
	return worded(r.InFlight, http.StatusConflict, "in-flight", "The first attempt is still running.")
}

// Expired is the reply to a dead token.
func (r Replies) Expired() Wording {
	return worded(r.Unauthorized, http.StatusUnauthorized, "token-expired", "The token has expired.")
}

// Failure is the reply for any other error status.
func (r Replies) Failure(status int) Wording {
	w := worded(r.Error, status, "failed", http.StatusText(status))
	w.Status = status
	return w
}

func worded(own *Wording, status int, kind, title string) Wording {
	if own != nil {
		return Wording{Status: cmp.Or(own.Status, status), Headers: own.Headers, Body: own.Body}
	}
	return Wording{
		Status:  status,
		Headers: map[string]string{"Content-Type": "application/problem+json"},
		Body:    string(marshal(map[string]any{"type": "/problems/" + kind, "title": title, "status": status})),
	}
}

// Mean says what a reply from the API itself means.
func (d *Dialect) Mean(status int, body []byte) Meaning {
	code, failed := d.Errors.in(body)
	if meaning := d.Errors.mean(code); failed && meaning != "" {
		return meaning
	}
	switch {
	case failed && status < 300:
		return Rejected
	case slices.Contains(d.Statuses.Saved, status):
		return Saved
	case slices.Contains(d.Statuses.Retry, status):
		return Retry
	case slices.Contains(d.Statuses.Rejected, status):
		return Rejected
	case status < 300:
		return Saved
	case status == http.StatusUnauthorized:
		return Unauthorized
	case status < 400, status >= 500, status == http.StatusRequestTimeout, status == http.StatusTooEarly, status == http.StatusTooManyRequests:
		return Retry
	}
	problem := Lookup(body, "type").String()
	switch {
	case status == http.StatusConflict && strings.HasSuffix(problem, "/in-flight"):
		return Retry
	case status == http.StatusConflict && strings.HasSuffix(problem, "/conflict"), status == http.StatusPreconditionFailed:
		return Conflicted
	case d.Replies.Unauthorized != nil && status == d.Replies.Expired().Status && !failed:
		return Unauthorized
	case d.Replies.InFlight != nil && status == d.Replies.StillInFlight().Status && !failed:
		return Retry
	}
	return Rejected
}

// RetryAfter returns how long a reply sent at now asks its reader to wait.
// It is zero if the header is absent or is neither seconds nor a date.
func RetryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(0, date.Sub(now))
	}
	return 0
}
