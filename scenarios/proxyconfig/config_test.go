package proxyconfig

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/internal/testinput"
	"github.com/deadzone/deadzone/proxy/api"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
)

// load returns the proxies as the API then lists them.
func load(t *testing.T, text string) (string, error) {
	server := api.New(api.Options{})
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	err := Load(server, testinput.File(t, "proxies.json", text))
	reply := httptest.NewRecorder()
	server.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "http://127.0.0.1/proxies", nil))
	return reply.Body.String(), err
}

func TestAConfigsToxicsMeetTheFirstClient(t *testing.T) {
	upstream := testenv.ServeTCP(t, func(c net.Conn) { _, _ = io.WriteString(c, "hello") })
	proxies, err := load(t, fmt.Sprintf(`[{"name": "db", "upstream": %q, "toxics": [{"type": "limit_data", "attributes": {"bytes": "4"}}]}]`, upstream))
	require.NoError(t, err)
	client, err := net.Dial("tcp", gjson.Get(proxies, "db.listen").Str)
	require.NoError(t, err)
	defer client.Close()
	got, err := io.ReadAll(client)
	require.NoError(t, err)
	assert.Equal(t, "hell", string(got))
}

const clean = `[
{"name": "café 李", "listen": "127.0.0.1:1", "upstream": "127.0.0.1:2", "enabled": false,
 "toxics": [{"type": "latency", "toxicity": 0.5, "connections": 3, "attributes": {"latency": 200}}]}
]
`

func TestConfigsAsPeopleSaveThemReadAlike(t *testing.T) {
	want, err := load(t, clean)
	require.NoError(t, err)
	require.JSONEq(t, `{"name":"latency_downstream","type":"latency","stream":"downstream","toxicity":0.5,"connections":3,
		"attributes":{"latency":200,"jitter":0},"fired":0}`, gjson.Get(want, "café 李.toxics.0").Raw)
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"BOM and CRLF":      "\ufeff" + edit("\n", "\r\n"),
		"PowerShell":        testinput.PowerShell(t, clean),
		"comments":          "// the \"db\"\n" + edit("\n", " // é\n", "200", "200 /* ms */"),
		"hash comments":     "# db\n" + edit("\n", " # note\n"),
		"tabs":              edit("\n", "\n\t", ": ", ":\t"),
		"trailing commas":   edit("}", ",}", "]", ",]"),
		"quoted numbers":    edit("200", `"200"`, "0.5", `"0.5"`, "3", `"3"`, "false", `"false"`),
		"points":            edit("200", "200.0", "3", "3.0"),
		"capitals":          edit(`"name"`, `"Name"`, `"type"`, `"TYPE"`, `"latency":`, `"Latency":`),
		"no array":          strings.Trim(clean, "[]\n"),
		"copied from a GET": "[" + gjson.Get(want, "café 李").Raw + "]",
		"Toxiproxy's GET":   edit(`"enabled"`, `"Logger": {}, "enabled"`),
	} {
		got, err := load(t, text)
		assert.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestABadConfigGivesItsPlaceAndStartsNothing(t *testing.T) {
	const good, b = "[{\"name\": \"a\", \"upstream\": \"127.0.0.1:1\"},\n", `{"name": "b", "upstream": "127.0.0.1:1", `
	for _, c := range [][2]string{
		{"", " the config is empty"},
		{"{}", "1:1: missing required field: name"},
		{good + "7]", "2:1: the file takes fields"},
		{good + b + "\n\"toxics\": []\n\"offline\": true}]", `4:1: invalid character '"' after object`},
		{good + "{\"name\": \"caf\xe9\"}]", "2:14: the file is not UTF-8"},
		{good + `{“name”: “b”}]`, "2:2: curly quotes"},
		{good + ` {"name": "b"}]`, "2:2: missing required field: upstream"},
		{good + `{"name": "b", "Name": "c"}]`, "2:15: name is given twice"},
		{good + `{"name": "é", "upstrem": ""}]`, `2:15: unknown field of the file: "upstrem"; did you mean "upstream"?`},
		{good + `{"name": "b", "upstream": 5432}]`, `2:1: upstream "5432" is not host:port`},
		{good + `{"name": "a", "upstream": "127.0.0.1:1"}]`, `2:1: a second proxy is named "a"`},
		{good + b + "\"toxics\": [{\"type\": \"noop\"},\n  {\"type\": \"latncy\"}]}]", `3:12: unknown toxic type: "latncy"; did you mean "latency"?`},
		{good + b + "\"toxics\": [{\"type\": \"noop\",\n \"stream\": \"upstram\"}]}]", `3:12: unknown stream: "upstram"; did you mean "upstream"?`},
		{good + b + "\"toxics\": [{\"type\": \"latency\", \"attributes\": {\"Latency\": 1,\n \"jiter\": 1}}]}]", `3:2: unknown attribute: "jiter"; did you mean "jitter"?`},
		{good + b + "\"toxics\": [\n{\"type\": \"latency\", \"attributes\": {\"latency\": \"1s\"}}]}]", `3:1: latency: attribute latency takes int64, not string`},
		{good + b + "\"toxics\": [{\"type\": \"noop\"}, {\"type\": \"noop\"}]}]", `2:1: toxic 2: toxic already exists`},
	} {
		proxies, err := load(t, c[0])
		assert.ErrorContains(t, err, "proxies.json:"+c[1])
		assert.JSONEq(t, "{}", proxies)
	}
}

// Whatever is accepted reads the same once it is written as plain JSON. Nothing is started, so no address is used.
func FuzzDecode(f *testing.F) {
	f.Add(clean)
	f.Add("- &a {Name: a, upstream: 'h:1', toxics: {type: slicer, attributes: {average_size: '2'}}} # one\n- {<<: *a, offline: yes}")
	f.Fuzz(func(t *testing.T, text string) {
		var entries []entry
		if err := strictyaml.Decode("proxies.json", []byte(text), &entries); err != nil {
			testinput.RequirePlaced(t, err, "proxies.json", text)
			return
		}
		for _, e := range entries {
			p := e.proxy()
			plain, err := json.Marshal(map[string]any{
				"name": p.Name, "listen": p.Listen, "upstream": p.Upstream, "enabled": !p.Disabled, "offline": p.Offline, "toxics": p.Toxics,
			})
			require.NoError(t, err)
			var again entry
			require.NoError(t, strictyaml.Decode("plain.json", plain, &again))
			want, _ := json.Marshal(p)
			got, _ := json.Marshal(again.proxy())
			require.JSONEq(t, string(want), string(got))
		}
	})
}
