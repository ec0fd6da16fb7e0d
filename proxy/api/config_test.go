package api_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"

	"github.com/deadzone/deadzone/proxy/api"
)

func load(t *testing.T, text string) (server, error) {
	path := filepath.Join(t.TempDir(), "proxies.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	s := newServer(t, api.Options{})
	return s, s.LoadConfig(path)
}

func TestConfigAsEachSystemSavesIt(t *testing.T) {
	plain := fmt.Sprintf("[\n{\"name\": \"café\", \"upstream\": %q,\n\"toxics\": [{\"type\": \"limit_data\", \"attributes\": {\"bytes\": 4}}]}\n]\n", echoServer(t))
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	for _, text := range []string{plain, "\ufeff" + crlf, utf16} {
		s, err := load(t, text)
		require.NoError(t, err)
		assert.Equal(t, "hell", echo(gjson.Get(s.must(t, http.StatusOK, "GET /proxies/café", ""), "listen").Str))
	}
}

func TestBadConfigGivesItsPlace(t *testing.T) {
	const good = "[{\"name\": \"a\", \"upstream\": \"127.0.0.1:1\"},\n"
	for text, want := range map[string]string{
		"":                                     "1:1: unexpected end",
		"{}":                                   "1:1: the config must be a JSON array",
		"null":                                 "1:1: the config must be a JSON array",
		good + "]":                             "2:1: invalid character ']'",
		good + "7]":                            "2:1: a proxy cannot be a JSON number",
		good + "{\"name\": \"caf\xe9\"}]":      "2:14: the config is not UTF-8",
		good + ` {"name": "b"}]`:               "2:2: missing required field: upstream",
		good + `{"name": "b", "listen": 8}]`:   "2:25: listen cannot be a JSON number",
		good + `{"name": "b", "upstrem": ""}]`: `2:15: unknown field "upstrem"`,
		good + `{"name": "b", "upstream": "a:99999"}]`:                                                                         `2:1: upstream "a:99999" is not host:port`,
		good + `{"name": "a", "upstream": "127.0.0.1:1"}]`:                                                                     `2:1: a second proxy is named "a"`,
		good + "{\"name\": \"b\", \"upstream\": \"127.0.0.1:1\", \"toxics\": [{\"type\": \"noop\"},\n  {\"type\": \"lag\"}]}]": `3:3: toxic 2: invalid toxic type "lag"`,
	} {
		s, err := load(t, text)
		assert.ErrorContains(t, err, "proxies.json:"+want)
		assert.JSONEq(t, "{}", s.must(t, http.StatusOK, "GET /proxies", ""))
	}
}
