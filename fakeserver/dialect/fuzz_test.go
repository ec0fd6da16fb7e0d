package dialect

import (
	"encoding/json"
	"fmt"
	"math/big"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// A wait is never negative or invented, and seconds and dates mean what they say.
func FuzzRetryAfter(f *testing.F) {
	f.Add("2", uint32(3))
	f.Add("Tue, 01 Jan 2030 00:00:03 GMT", uint32(0))
	f.Add("9223372037", uint32(1<<31))
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	asks := func(value string) time.Duration { return RetryAfter(http.Header{"Retry-After": {value}}, now) }
	f.Fuzz(func(t *testing.T, value string, ahead uint32) {
		wait := asks(value)
		require.GreaterOrEqual(t, wait, time.Duration(0))
		if _, err := http.ParseTime(value); err != nil && wait > 0 {
			seconds, isNumber := new(big.Int).SetString(value, 10)
			require.True(t, isNumber)
			require.Equal(t, seconds.String(), fmt.Sprint(int64(wait/time.Second)))
		}
		want := time.Duration(ahead>>1) * time.Second
		require.Equal(t, want, asks(fmt.Sprint(ahead>>1)))
		require.Equal(t, want, asks(now.Add(want).Format(http.TimeFormat)))
	})
}

// Unless Put refuses, the request then carries the key. A quoted key is the bare one.
func FuzzKey(f *testing.F) {
	f.Add("id", "/orders?a=1", "", `{"n":1}`, `a"b\c`)
	f.Add("ops[0].id", "/", "application/x-www-form-urlencoded", "a=1", "k")
	f.Add("id", "/k/old", "multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name=\"n\"\r\n\r\n1\r\n--b--\r\n", "k")
	inPath := regexp.MustCompile(`/k/([^/]+)`)
	f.Fuzz(func(t *testing.T, name, uri, contentType, body, text string) {
		quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
		require.Equal(t, text, Key{}.find(nil, http.Header{KeyHeader: {quoted}}, nil))

		const key = "462daed6-e929-4b0c-9d5e-0123456789ab"
		if !utf8.ValidString(name + body) {
			return // both come from the config
		}
		for _, k := range []Key{{Header: name}, {JSON: name}, {Form: name}, {Query: name}, {Path: inPath}} {
			target, err := url.ParseRequestURI(uri)
			if err != nil || k.Validate() != nil {
				continue
			}
			header := http.Header{"Content-Type": {contentType}}
			if sent, err := k.Put(key, target, header, []byte(body)); err == nil {
				received, err := new(Dialect{Key: k}).Read(target, header, sent)
				require.NoError(t, err)
				require.Equal(t, key, received.Key, "%s in %q", k, sent)
			}
		}
	})
}

// What a client sends stays text in a reply's template: it neither breaks the JSON nor is filled in again.
func FuzzAnswer(f *testing.F) {
	f.Add("k", "note")
	f.Add(`"}`, "{{key}} \\ \n")
	d := Dialect{Batch: Batch{Items: "ops", Key: "id"}}
	f.Fuzz(func(t *testing.T, key, note string) {
		if !utf8.ValidString(key) || !utf8.ValidString(note) || len(d.Tracers([]byte(key+" "+note))) > 0 {
			return
		}
		body := marshal(map[string]any{"by": note, "ops": []any{map[string]any{"id": key, "note": note, "n": withTracers("@1")}}})
		req, err := d.Read(&url.URL{Path: "/"}, http.Header{}, body)
		require.NoError(t, err)
		reply := req.Answer(Wording{Body: `["{{request.by}}",{{items}}]`}, `"{{ key }}","{{item.note}}"`, nil)
		var got []string
		require.NoError(t, json.Unmarshal([]byte(reply.Body), &got))
		require.Equal(t, []string{note, key, note}, got)
	})
}
