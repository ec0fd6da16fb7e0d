package outbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	maxReply      = 32 << 20 // a conflict repeats both sides' values
	maxRetryAfter = time.Hour
)

// result is the kind of end that an attempt came to.
type result int

const (
	unsent       result = iota // the request did not leave the device
	unanswered                 // no whole reply came, so the write may be saved
	deferred                   // a reply came that settles nothing
	unauthorized               // the token is dead
	saved
	rejected
	conflicted
)

// outcome is what an attempt's reply, or the lack of one, means.
type outcome struct {
	result     result
	reason     string
	retryAfter time.Duration
	receipt    Receipt
	conflict   Conflict
}

// send makes exactly one request for r.
func (c Config) send(ctx context.Context, r Record, token string) outcome {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	req, err := c.request(ctx, r, token)
	if err != nil {
		return outcome{result: unsent, reason: err.Error()}
	}
	defer func() {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			// What swallowed this connection has probably swallowed the pool.
			c.Client.CloseIdleConnections()
		}
	}()
	resp, err := c.Client.Do(req)
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return outcome{result: unsent, reason: err.Error()}
	} else if err != nil {
		return outcome{result: unanswered, reason: err.Error()}
	}
	defer resp.Body.Close()

	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	out := classify(resp.StatusCode, body, r.Entity)
	if err != nil && out.result != unauthorized {
		out = outcome{result: unanswered, reason: fmt.Sprintf("reply %d was cut: %v", resp.StatusCode, err)}
	}
	out.retryAfter = retryAfter(resp.Header, c.Now())
	return out
}

func (c Config) request(ctx context.Context, r Record, token string) (*http.Request, error) {
	path := "/v1/mutations"
	var content any = struct {
		Entity        string          `json:"entity"`
		Type          string          `json:"type"`
		Payload       json.RawMessage `json:"payload"`
		EntityVersion *int64          `json:"entityVersion,omitempty"`
		OwnVersions   []int64         `json:"ownVersions,omitempty"`
	}{r.Entity, r.Type, r.Payload, r.route.EntityVersion, r.route.OwnVersions}
	if r.route.Promotes != "" {
		path, content = "/v1/conflicts/"+url.PathEscape(r.route.Promotes)+"/promote", struct{}{}
	}
	body, err := encode(content)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// Given a key and a way to rewind the body, net/http resends by itself, with
	// no backoff and no record of the attempt.
	req.GetBody = nil
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Idempotency-Key", `"`+r.ID+`"`)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return req, nil
}

// classify reads a reply to a write to entity.
func classify(status int, body []byte, entity string) outcome {
	out := outcome{result: deferred, reason: strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status)))}
	if status/100 == 2 {
		// Anything can say 200, a captive portal for one. Only a receipt counts.
		var reply struct {
			Receipt
			SavedAt json.RawMessage `json:"savedAt"`
		}
		if json.Unmarshal(body, &reply) == nil && reply.ID != "" && reply.Entity == entity {
			_ = json.Unmarshal(reply.SavedAt, &reply.Receipt.SavedAt) // optional, so no reason to doubt the receipt
			return outcome{result: saved, receipt: reply.Receipt}
		}
		return outcome{result: deferred, reason: out.reason + ", but with no receipt for this write"}
	}

	var problem struct {
		Type, Title, Detail string
		Conflict            Conflict
	}
	_ = json.Unmarshal(body, &problem) // without a problem document, the status decides
	if words := cmp.Or(problem.Detail, problem.Title); words != "" {
		out.reason += fmt.Sprintf(": %.500s", words)
	}
	switch status {
	case http.StatusUnauthorized:
		out.result = unauthorized
	case http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
	case http.StatusConflict:
		switch {
		case strings.HasSuffix(problem.Type, "/conflict"):
			out.result, out.conflict = conflicted, problem.Conflict
		case !strings.HasSuffix(problem.Type, "/in-flight") && !isCutJSON(body):
			out.result = rejected
		}
	default:
		if status/100 == 4 {
			out.result = rejected
		}
	}
	return out
}

// isCutJSON spots a cut that HTTP cannot, in a reply that ends at the close of
// its connection. A 409's meaning is in the part that is missing.
func isCutJSON(body []byte) bool {
	return errors.Is(json.NewDecoder(bytes.NewReader(body)).Decode(new(any)), io.ErrUnexpectedEOF)
}

// retryAfter reads Retry-After as seconds or as a date; junk is zero, which
// leaves the usual backoff. A date is measured against the server's own clock,
// and against now only if the reply does not give that.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}
