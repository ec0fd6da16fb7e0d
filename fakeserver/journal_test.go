package fakeserver_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/fakeserver/dialect"
)

func TestTheJournalTellsAnAttemptsStoryInOrder(t *testing.T) {
	var ticks int64 // the fake reads its clock under its lock
	w := newWorld(t, fakeserver.Config{Now: func() time.Time { ticks++; return time.Unix(ticks, 0) }}, fakeserver.Hold())
	done := w.postHeld(1, bodyA, dialect.KeyHeader, `"k1"`)
	w.Release(a)
	<-done
	got := w.ended(1)
	assert.Equal(t, fakeserver.Journal{got}, w.Journal())
	assert.Equal(t, []any{fakeserver.KindWrite, "POST", "/orders", bodyA}, []any{got.Kind, got.Method, got.URL, string(got.Body)})
	assert.Equal(t, []any{a, "k1", 1}, []any{got.Writes[0].Tracer, got.Writes[0].Key, got.Writes[0].Number})
	assert.Equal(t, receipt(1), string(got.Server.Body))
	var order []int64
	for _, at := range []time.Time{got.Received, got.Held, got.Forwarded, got.Server.At, got.Reply.At, got.Ended} {
		order = append(order, at.Unix())
	}
	assert.Equal(t, []int64{1, 2, 3, 4, 5, 6}, order)
}

func TestCompressedBodiesPassAsTheyAreAndAreJournalledPlain(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, bodyA)
	require.NoError(t, packer.Close())
	w := behind(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = io.Copy(w, r.Body)
	})
	assert.Equal(t, packed.String(), w.post(packed.String(), "Content-Encoding", "gzip", "Accept-Encoding", "gzip").body)
	got := w.ended(1)
	assert.Equal(t, []string{a, bodyA, bodyA}, []string{got.Writes[0].Tracer, string(got.Body), string(got.Reply.Body)})
}

func TestTheJournalKeepsTheLatest(t *testing.T) {
	w := newWorld(t, fakeserver.Config{JournalSize: 3}, fakeserver.Hold())
	forgotten := w.postHeld(1, bodyA)
	w.statuses(7)
	w.Release(a)
	assert.Equal(t, 201, (<-forgotten).status)
	var ids []int
	for _, attempt := range w.Journal() {
		ids = append(ids, attempt.ID)
	}
	assert.Equal(t, []int{6, 7, 8}, ids)
}

func TestTheJournalIsBoundedInBytesToo(t *testing.T) {
	const size = 1_000_000
	w := newWorld(t, fakeserver.Config{Canned: []fakeserver.Canned{{}}})
	for range fakeserver.MaxJournalBytes/size + 3 {
		require.Equal(t, 200, w.get("/", "Filler", strings.Repeat("x", size)).status)
	}
	w.Close()
	assert.Equal(t, fakeserver.MaxJournalBytes/size, len(w.Journal()))
}

func TestSecretsStayOutOfTheJournalsJSON(t *testing.T) {
	w := behind(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "sid=s3cret-cookie; Path=/")
		w.Header().Set("Location", "/next?access_token=s3cret-location")
		_ = json.NewEncoder(w).Encode(map[string]any{"echo": r.Header.Get("X-Api-Key"), "refresh_token": "s3cret-reply", "id": 7})
	},
		Fault{Path: "/login", Header: map[string]string{"Authorization": "Bearer s3cret-bearer"}, Wording: Wording{
			Status: 200, Headers: map[string]string{"Set-Cookie": "sid=s3cret-scripted"}, Body: `{"token":"s3cret-scripted"}`,
		}})
	w.do(http.MethodPost, "/login", "user=ana&password=s3cret-form", "Authorization", "Bearer s3cret-bearer")
	w.do(http.MethodPost, "/orders?page=2&api_key=s3cret-query", `{"note":"`+a+`","card":{"secret":["s3cret-nested"]},"crates":14}`, "X-Api-Key", "s3cret-header")
	w.post(`{"password": "s3cret-cut", "filler":"` + strings.Repeat("é", fakeserver.MaxKeptBody) + `"}`)
	w.post("--b\r\nContent-Disposition: form-data; name=password\r\n\r\ns3cret-part\r\n--b--\r\n", "Content-Type", "multipart/form-data; boundary=b")
	w.post("\x00\x01s3cret-binary")
	w.get("/files/"+w.refresh(), "Referer", "http://ana:s3cret-url@app.test/")
	w.Close()

	text, err := json.Marshal(w.Journal())
	require.NoError(t, err)
	assert.NotContains(t, string(text), "s3cret")
	assert.NotRegexp(t, fakeserver.TokenPattern, string(text))
	for path, want := range map[string]string{
		"0.headers.authorization": dialect.Redacted,
		"0.body":                  "user=ana&password=[redacted]",
		"0.fault.do":              "answer",
		"1.url":                   "/orders?page=2&api_key=[redacted]",
		"1.body":                  `{"card":{"secret":"[redacted]"},"crates":14,"note":"` + a + `"}`,
		"1.writes.0.tracer":       a,
		"1.server.status":         "200",
		"1.reply.body":            `{"echo":"[redacted]","id":7,"refresh_token":"[redacted]"}`,
		"5.token.user":            "ana",
	} {
		assert.Equal(t, want, dialect.Lookup(text, path).String(), path)
	}
	assert.Contains(t, dialect.Lookup(text, "2.body").String(), "filler")
	assert.True(t, slices.ContainsFunc(w.Journal(), func(a Attempt) bool {
		return a.Fault != nil && a.Fault.Header["Authorization"] == "Bearer s3cret-bearer"
	}), "the journal itself is untouched")
}
