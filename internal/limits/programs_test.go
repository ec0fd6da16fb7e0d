//go:build linux

package limits

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/internal/testinput"
)

// bomb is 4 GiB of zeros in about 4 MiB of gzip.
func bomb(t *testing.T) []byte {
	var member bytes.Buffer
	zipped := gzip.NewWriter(&member)
	_, err := zipped.Write(make([]byte, mib))
	require.NoError(t, err)
	require.NoError(t, zipped.Close())
	return bytes.Repeat(member.Bytes(), 4096)
}

func TestAnEndlessAdapterLineIsRefused(t *testing.T) {
	t.Parallel()
	run(t, capped(t, nil, "run", "clean", "--client", "cat /dev/zero")).refused(t, "a line longer than the limit of 16 Mi?B", 200)
}

func TestOnlyTheEndOfALogIsKept(t *testing.T) {
	t.Parallel()
	flooded := run(t, capped(t, nil, "run", "clean", "--json", "-", "--client", "yes chatter | head -c 300000000 >&2; echo last words >&2; exit 3"))
	flooded.refused(t, "last words", 200)
	assert.Equal(t, 39, strings.Count(flooded.output, `"chatter"`))
}

func TestAProbePastTheLimitIsRefused(t *testing.T) {
	zipped := bomb(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/endless":
			for err := error(nil); err == nil; {
				_, err = w.Write(zipped)
			}
		case "/bomb":
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(zipped)
		}
	}))
	t.Cleanup(server.Close)
	for _, effects := range []string{"command: cat /dev/zero", "get: /endless", "get: /bomb"} {
		t.Run(effects, func(t *testing.T) {
			t.Parallel()
			config := fmt.Sprintf("server: {url: %q, write: {path: /orders, body: '{{tracer}}'}, effects: {%s}}", server.URL, effects)
			run(t, capped(t, map[string]string{"deadzone.yaml": config}, "run", "replay")).refused(t, "probe failed: .*limit of 64 Mi?B", 400)
		})
	}
}

// sender is an adapter that posts the file body for each write, with curl.
const sender = `
while read -r line; do
	n=$((n + 1))
	case $line in
	*'"op":"start"'*) url=${line#*'"url":"'} url=${url%%'"'*} ;;
	*'"op":"write"'*) curl -s --noproxy '*' -o /dev/null -H "Content-Encoding: $1" -H Expect: --data-binary @body "$url/v1/mutations" ;;
	esac
	echo "{\"re\":$n}"
done`

func TestAClientsBodyPastTheLimitIsRefused(t *testing.T) {
	testenv.Program(t, "curl")
	for coding, c := range map[string]struct{ prepare, want string }{
		"gzip":                     {"", "limit of 64 Mi?B"},
		"gzip,gzip,gzip,gzip,gzip": {"", "limit of 4 codings"},
		"identity":                 {"truncate -s 70M body; ", "cannot be read: .*(64 Mi?B|67108864)"},
	} {
		t.Run(coding, func(t *testing.T) {
			t.Parallel()
			files := map[string]string{"adapter.sh": sender, "body": string(bomb(t)), "deadzone.yaml": "client: {timing: {timeout_ms: 1000}}"}
			run(t, capped(t, files, "run", "clean", "--client", c.prepare+"sh adapter.sh "+coding)).refused(t, c.want, 600)
		})
	}
}

func call(t *testing.T, method, url string, body []byte, header ...string) string {
	t.Helper()
	status, text := testinput.Call(t, method, url, string(body), header...)
	return fmt.Sprintf("%d %s", status, text)
}

func TestTheServersRefuseLargeBodiesAndGoOn(t *testing.T) {
	t.Run("proxy", func(t *testing.T) {
		t.Parallel()
		urls, stop := serve(t, 1, "proxy", "--port", "0")
		assert.Regexp(t, "^413 .*8 MiB", call(t, "POST", urls[0]+"/populate", make([]byte, 8*mib+1)))
		assert.Regexp(t, "^200 ", call(t, "GET", urls[0]+"/proxies", nil))
		stop().within(t, 150)
	})
	t.Run("fake", func(t *testing.T) {
		t.Parallel()
		urls, stop := serve(t, 2, "fake", "--port", "0", "--control-port", "0", "--journal", "3")
		assert.Regexp(t, "^413 .*1 Mi?B", call(t, "POST", urls[1]+"/script", make([]byte, mib+1)))
		for range 10 {
			call(t, "POST", urls[0], nil)
		}
		assert.Regexp(t, "^200 ", call(t, "POST", urls[0], bomb(t)[:mib], "Content-Encoding", "gzip"))
		journal := call(t, "GET", urls[1]+"/journal", nil)
		assert.Equal(t, 3, strings.Count(journal, `"received"`))
		assert.Regexp(t, `"unreadable": ?"[^"]*limit`, journal)
		stop().within(t, 400)
	})
	t.Run("serve", func(t *testing.T) {
		t.Parallel()
		urls, stop := serve(t, 1, "serve", "--port", "0", "--db", "server.db")
		write := func(body []byte, coding string) string {
			return call(t, "POST", urls[0]+"/v1/mutations", body, "Authorization", "Bearer test-ana", "Idempotency-Key", rand.Text(), "Content-Encoding", coding)
		}
		assert.Regexp(t, "(?s)^413 .*too-large", write(make([]byte, 16*mib+1), "identity"))
		assert.Regexp(t, "(?s)^413 .*too-large", write(bomb(t), "gzip"))
		long := strings.Repeat("n", 1025)
		assert.Regexp(t, "(?s)^422 .*entity must be 1 to 1024", write([]byte(`{"entity":"`+long+`","type":"t","payload":{}}`), "identity"))
		assert.Regexp(t, "(?s)^422 .*type must be 1 to 1024", write([]byte(`{"entity":"e","type":"`+long+`","payload":{}}`), "identity"))
		assert.Regexp(t, "^201 ", write([]byte(`{"entity":"e","type":"t","payload":{}}`), "identity"))
		stop().within(t, 200)
	})
}
