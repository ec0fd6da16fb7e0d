//go:build bench && linux

package benchmark

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/deadzone/deadzone/internal/testenv"
)

// The load and the upstream share the cores with what they measure, so they
// read just enough HTTP to check each message.
const (
	connections = 32
	requestBody = `{"sku":"crate-14","quantity":3,"note":"leave at the loading bay"}`
	replyBody   = `{"id":"order-1","status":"accepted"}`
)

// load keeps every connection busy for about d, and returns the replies and the seconds that they took.
func load(t *testing.T, url string, d time.Duration) (requests, seconds float64) {
	addr := strings.TrimPrefix(url, "http://")
	request := fmt.Appendf(nil, "POST /orders HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nIdempotency-Key: 7f3a\r\nContent-Length: %d\r\n\r\n%s",
		addr, len(requestBody), requestBody)
	var replies atomic.Int64
	var group errgroup.Group
	began := time.Now()
	for range connections {
		group.Go(func() error {
			conn, err := net.Dial("tcp", addr)
			if err != nil {
				return err
			}
			defer conn.Close()
			for r := bufio.NewReader(conn); time.Since(began) < d; replies.Add(1) {
				if _, err := conn.Write(request); err != nil {
					return err
				}
				if err := expect(r, "HTTP/1.1 201", replyBody); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	return float64(replies.Load()), time.Since(began).Seconds()
}

// expect reads one message, whose body is whole or in one chunk.
func expect(r *bufio.Reader, start, body string) error {
	line, err := r.ReadSlice('\n')
	if err != nil || !bytes.HasPrefix(line, []byte(start)) {
		return fmt.Errorf("read %q, not %q: %w", line, start, err)
	}
	chunked := false
	for err == nil && len(line) > len("\r\n") {
		line, err = r.ReadSlice('\n')
		chunked = chunked || bytes.HasSuffix(line, []byte(" chunked\r\n"))
	}
	if chunked {
		body = strconv.FormatInt(int64(len(body)), 16) + "\r\n" + body + "\r\n0\r\n\r\n"
	}
	if got, err := r.Peek(len(body)); string(got) != body {
		return fmt.Errorf("read %q, not %q: %w", got, body, err)
	}
	_, err = r.Discard(len(body))
	return err
}

func serveUpstream(t *testing.T) (url string) {
	reply := fmt.Appendf(nil, "HTTP/1.1 201 Created\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(replyBody), replyBody)
	return "http://" + testenv.ServeTCP(t, func(conn net.Conn) {
		for r := bufio.NewReader(conn); expect(r, "POST /orders", requestBody) == nil; {
			_, _ = conn.Write(reply)
		}
	})
}
