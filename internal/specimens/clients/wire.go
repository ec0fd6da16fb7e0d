package clients

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/deadzone/deadzone/suites/adapter"
)

type meaning int

const (
	retry meaning = iota
	saved
	unauthorized
	rejected
	conflicted
)

// answer is what came of a request. Its exported fields are those of any reply's body.
type answer struct {
	meaning    meaning
	status     int // 0 if no reply came
	header     http.Header
	parsed     bool
	retryAfter time.Duration

	Receipt, Token, Type string
	Version              int64
	Conflict             struct {
		Fields []struct {
			Field         string
			Server, Yours struct{ Value json.RawMessage }
		}
	}
}

func (a answer) conflicts(label string, withoutMine bool) (list []adapter.Conflict) {
	for _, f := range a.Conflict.Fields {
		if withoutMine {
			f.Yours = f.Server
		}
		list = append(list, adapter.Conflict{Write: label, Field: f.Field, Mine: f.Yours.Value, Theirs: f.Server.Value})
	}
	return list
}

func (c *client) post(ctx context.Context, r record) answer {
	url := c.start.URL + "/v1/mutations"
	if c.has(receiptInURL) && c.lastReceipt != "" {
		url += "?after=" + c.lastReceipt
	}
	key := []string{strconv.Quote(r.Key)}
	if c.has(bareKey) {
		key = []string{r.Key}
	} else if c.has(noKey) {
		key = nil // net/http sends no such header, but resends the request as most stacks would
	}
	a := c.exchange(ctx, url, http.Header{"Authorization": {"Bearer " + c.token}, "Idempotency-Key": key}, c.body(r))
	a.meaning, a.retryAfter = c.classify(a), c.retryAfter(a.header.Get("Retry-After"))
	return a
}

func (c *client) fetchToken(ctx context.Context, user string) string {
	return c.exchange(ctx, c.start.TokenURL, http.Header{}, must(json.Marshal(map[string]string{"user": user}))).Token
}

func (c *client) body(r record) []byte {
	body := map[string]any{"entity": r.Entity, "type": r.Type, "payload": r.Payload}
	if r.Version != nil && !c.has(overwritesConflict) {
		body["entityVersion"], body["ownVersions"] = r.Version, r.OwnVersions
	}
	switch {
	case c.has(emptyRetry) && r.Attempts > 1:
		return nil
	case c.has(changedRetry):
		body["attempt"] = r.Attempts
	case c.has(sendsWholeForm):
		body["payload"] = json.RawMessage(`{"handling":"none",` + string(r.Payload[1:]))
	}
	return must(json.Marshal(body))
}

func (c *client) exchange(ctx context.Context, url string, header http.Header, body []byte) (a answer) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	deadline := time.AfterFunc(millis(c.start.Timing.TimeoutMS), cancel)
	defer deadline.Stop()
	if c.has(noDeadline) {
		deadline.Stop()
	}
	req := must(http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body)))
	req.Header = header
	req.Header.Set("Content-Type", "application/json")
	c.unlocked(func() {
		reply, err := c.http.Do(req)
		if err != nil {
			return
		}
		defer reply.Body.Close()
		if c.has(headerDeadline) {
			deadline.Stop()
		}
		text := make([]byte, 4096)
		if c.has(readsOnce) {
			n, _ := reply.Body.Read(text)
			text = text[:n]
		} else {
			text, _ = io.ReadAll(reply.Body) // a cut body does not parse
		}
		a.status, a.header, a.parsed = reply.StatusCode, reply.Header, json.Unmarshal(text, &a) == nil
	})
	c.timedOut = ctx.Err() != nil
	return a
}

func (c *client) classify(a answer) meaning {
	rejectedIf := func(q quirk) meaning {
		if c.has(q) {
			return rejected
		}
		return retry
	}
	success, isJSON := a.status/100 == 2, strings.Contains(a.header.Get("Content-Type"), "json")
	switch {
	case a.status == 0:
		return rejectedIf(networkErrorIsFinal)
	case c.has(anyReplyDequeues), success && (a.Receipt != "" || c.has(any200) || isJSON && c.has(trustsCutReply)):
		return saved
	case isJSON && !a.parsed:
		return rejectedIf(parseErrorIsFinal)
	case a.status/100 != 4:
		return retry
	case a.status == http.StatusUnauthorized:
		return unauthorized
	case a.status == http.StatusRequestTimeout, a.status == http.StatusTooEarly:
		return rejectedIf(every4xxIsFinal)
	case a.status == http.StatusTooManyRequests:
		return rejectedIf(rateLimitIsFinal)
	case strings.HasSuffix(a.Type, "/in-flight"):
		return rejectedIf(inFlightIsFinal)
	case strings.HasSuffix(a.Type, "/conflict"):
		return conflicted
	case c.has(retriesRejection):
		return retry
	}
	return rejected
}

func (c *client) retryAfter(value string) time.Duration {
	if value == "" || c.has(ignoresRetryAfter) {
		return 0
	}
	if seconds, err := strconv.Atoi(value); err == nil || c.has(dateIsZero) {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return date.Sub(c.wallClock())
	}
	if c.has(junkIsForever) {
		return never
	}
	return 0
}
