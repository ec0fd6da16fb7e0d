package dialect

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestMean(t *testing.T) {
	statuses := Dialect{Statuses: Statuses{Saved: []int{303}, Retry: []int{423}, Rejected: []int{500}}}
	worded := Dialect{Replies: Replies{InFlight: &Wording{}, Unauthorized: &Wording{Status: 403}}}
	coded := Dialect{Replies: worded.Replies, Errors: Errors{JSON: "error.code", Saved: []string{"dup"}, Retry: []string{"busy"}, Unauthorized: []string{"16"}, Conflicted: []string{"stale"}}}
	listed := Dialect{Errors: Errors{JSON: "errors"}}
	for _, c := range []struct {
		dialect Dialect
		status  int
		body    string
		want    Meaning
	}{
		{Dialect{}, 204, "", Saved},
		{Dialect{}, 302, "", Retry},
		{Dialect{}, 401, "", Unauthorized},
		{Dialect{}, 408, "", Retry},
		{Dialect{}, 425, "", Retry},
		{Dialect{}, 429, "", Retry},
		{Dialect{}, 503, "", Retry},
		{Dialect{}, 409, `{"type":"/problems/in-flight"}`, Retry},
		{Dialect{}, 409, `{"type":"/problems/conflict"}`, Conflicted},
		{Dialect{}, 409, "", Rejected},
		{Dialect{}, 403, "", Rejected},
		{statuses, 303, "", Saved},
		{statuses, 423, "", Retry},
		{statuses, 500, "", Rejected},
		{worded, 409, "", Retry},
		{worded, 403, "", Unauthorized},
		{coded, 200, `{"error":null}`, Saved},
		{coded, 200, `{"error":{"code":"bad"}}`, Rejected},
		{coded, 200, `{"error":{"code":16}}`, Unauthorized},
		{coded, 200, `{"error":{"code":"stale"}}`, Conflicted},
		{coded, 409, `{"error":{"code":"dup"}}`, Saved},
		{coded, 409, `{"error":{"code":"busy"}}`, Retry},
		{coded, 409, `{"error":{"code":"reused"}}`, Rejected},
		{coded, 503, `{"error":{"code":"bad"}}`, Retry},
		{listed, 200, `{"errors":[]}`, Saved},
		{listed, 200, `{"errors":[{}]}`, Rejected},
	} {
		assert.Equal(t, c.want, c.dialect.Mean(c.status, []byte(c.body)), "%d %s", c.status, c.body)
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for value, want := range map[string]time.Duration{
		"2": 2 * time.Second, "-2": 0, "soon": 0, "99999999999999999999": 0,
		"Tue, 01 Jan 2030 00:00:03 GMT": 3 * time.Second, "Mon, 31 Dec 2029 00:00:00 GMT": 0,
	} {
		assert.Equal(t, want, RetryAfter(http.Header{"Retry-After": {value}}, now), value)
	}
}
