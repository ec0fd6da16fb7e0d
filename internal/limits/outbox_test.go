//go:build linux

package limits

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/reference/outbox"
)

func TestTheOutboxRefusesLongNamesAndLeavesALongReplyUnread(t *testing.T) {
	var attempts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		receipt := "within"
		if attempts.Add(1) == 1 {
			receipt = "beyond"
			for blanks, sent := strings.Repeat(" ", mib), 0; sent < 32; sent++ {
				_, _ = io.WriteString(w, blanks)
			}
		}
		_, _ = io.WriteString(w, `{"receipt":"`+receipt+`","entity":"e","version":1}`)
	}))
	defer server.Close()
	box, err := outbox.Open(t.Context(), outbox.Config{Dir: t.TempDir(), URL: server.URL, User: "ana", RetryMin: time.Millisecond, RetryMax: time.Millisecond, Timeout: time.Hour})
	require.NoError(t, err)
	defer box.Close()

	long, payload := strings.Repeat("x", 4097), map[string]int{"crates": 14}
	for _, write := range []outbox.Write{{Entity: long, Type: "t"}, {Entity: "e", Type: long}, {Entity: "e", Type: "t", Meta: long}} {
		write.Payload = payload
		_, err := box.Append(t.Context(), write)
		assert.ErrorIs(t, err, outbox.ErrInvalid)
		assert.ErrorContains(t, err, "4096 bytes")
	}

	record, err := box.Append(t.Context(), outbox.Write{Entity: "e", Type: long[1:], Payload: payload})
	require.NoError(t, err)
	record, err = box.Wait(t.Context(), record.ID)
	require.NoError(t, err)
	assert.Equal(t, "within", record.Receipt.ID)
}
