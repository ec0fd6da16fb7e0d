package api_test

import (
	"encoding/json"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/deadzone/deadzone/proxy/api"
)

// Each line is a call and its body. UP is an upstream, TAKEN a port in use, and
// LISTEN the address that the server last reported.
const calls = `
GET /proxies
GET /proxies/a
POST /proxies
POST /proxies {
POST /proxies []
POST /proxies {"name":7}
POST /proxies {}
POST /proxies {"name":"a"}
POST /proxies {"name":"a","listen":"TAKEN","upstream":"UP"}
POST /proxies {"name":"a","listen":"localhost:0","upstream":"UP"}
POST /proxies {"name":"a","listen":"localhost:0","upstream":"UP"}
GET /proxies/a/toxics
POST /proxies/a/toxics {"type":"latency"}
POST /proxies/a/toxics {"type":"latency"}
POST /proxies/a/toxics {"type":"latency","stream":"upstream","toxicity":0.25,"attributes":{"latency":100,"jitter":10}}
POST /proxies/a/toxics {"type":"bandwidth","attributes":{"rate":1000}}
POST /proxies/a/toxics {"type":"slow_close","stream":"upstream","attributes":{"delay":1}}
POST /proxies/a/toxics {"type":"timeout","toxicity":0,"attributes":null}
POST /proxies/a/toxics {"type":"reset_peer","attributes":{"timeout":5}}
POST /proxies/a/toxics {"type":"slicer","attributes":{"average_size":10,"size_variation":1,"delay":2}}
POST /proxies/a/toxics {"Name":"cut","Type":"limit_data","Attributes":{"Bytes":9007199254740993}}
POST /proxies/a/toxics {"type":"noop"}
POST /proxies/a/toxics {"type":"lag"}
POST /proxies/a/toxics {}
POST /proxies/a/toxics {"type":"latency","stream":"sideways"}
POST /proxies/a/toxics {"name":"n","type":"latency","attributes":{"latency":"1s"}}
POST /proxies/a/toxics {"name":"n","type":"latency","attributes":{"latency":1.5}}
POST /proxies/a/toxics {"name":"n","type":"latency","attributes":{"latency":"100"}}
POST /proxies/a/toxics {"name":"n","type":"latency","toxicity":"0.5"}
POST /proxies/a/toxics {"name":"n", /* slow */ "type":"latency"}
POST /proxies/b/toxics {"type":"noop"}
GET /proxies/a/toxics
GET /proxies/a/toxics/cut
GET /proxies/a/toxics/none
PATCH /proxies/a/toxics/latency_upstream {"attributes":{"jitter":20}}
PATCH /proxies/a/toxics/latency_upstream {"attributes":{"Latency":30}}
POST /proxies/a/toxics/latency_upstream {"toxicity":0.3}
PATCH /proxies/a/toxics/latency_upstream {}
PATCH /proxies/a/toxics/latency_upstream nonsense
PATCH /proxies/a/toxics/none {}
DELETE /proxies/a/toxics/cut
DELETE /proxies/a/toxics/cut
PATCH /proxies/a {"enabled":false}
POST /proxies/a {"enabled":true}
PATCH /proxies/a {"upstream":"TAKEN"}
PATCH /proxies/a {"listen":"127.0.0.1:0","name":"ignored"}
PATCH /proxies/a {"listen":"LISTEN","upstream":"UP","enabled":false,"toxics":null}
PATCH /proxies/b {}
POST /reset
GET /proxies/a
POST /populate []
POST /populate {}
POST /populate [{"name":"b","listen":"127.0.0.1:0","upstream":"UP"},{"upstream":"UP"}]
POST /populate [{"name":"b"}]
POST /populate [{"name":"b","listen":"127.0.0.1:0","upstream":"UP","enabled":false},{"name":"c","listen":"127.0.0.1:0","upstream":"UP"}]
POST /proxies/c/toxics {"type":"noop"}
POST /populate [{"name":"c","listen":"127.0.0.1:0","upstream":"TAKEN"}]
POST /populate [{"name":"d","listen":"127.0.0.1:0","upstream":"UP"},{"name":"e","listen":"TAKEN","upstream":"UP"}]
DELETE /proxies/a
DELETE /proxies/a
GET /proxies
PUT /proxies
GET /metrics
GET /nowhere
`

func TestAnswersMatchToxiproxy(t *testing.T) {
	original := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	theirs := httptest.NewServer(original.Routes())
	defer theirs.Close()
	defer func() { assert.NoError(t, original.Collection.Clear()) }()
	ours := newServer(t, api.Options{})

	addresses := strings.NewReplacer("UP", echoServer(t), "TAKEN", listen(t).Addr().String())
	lastListen := map[string]string{}
	ask := func(url, line string) map[string]any {
		fields := append(strings.SplitN(addresses.Replace(line), " ", 3), "")
		status, text := request(t, url, fields[0]+" "+fields[1], strings.ReplaceAll(fields[2], "LISTEN", lastListen[url]))
		if listen := gjson.Get(text, "listen"); listen.Exists() {
			lastListen[url] = listen.Str
		}
		return map[string]any{"status": status, "body": essence(text)}
	}
	// Logger is Toxiproxy's accident; the others are our additions.
	ignore := cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "Logger" || key == "fired" || key == "detail" })
	for line := range strings.SplitSeq(strings.TrimSpace(calls), "\n") {
		assert.Empty(t, cmp.Diff(ask(theirs.URL, line), ask(ours.url, line), ignore), line)
	}
}

var (
	chosenPort    = regexp.MustCompile(`("listen":"127\.0\.0\.1:)[1-9]\d*`)
	parserWording = regexp.MustCompile(`(bad request body: )(\\.|[^"])*`)
)

// essence leaves out the ports that the system chose and the JSON parser's wording.
func essence(text string) (value any) {
	text = parserWording.ReplaceAllString(chosenPort.ReplaceAllString(text, "${1}port"), "$1")
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil || gjson.Parse(text).Type != gjson.JSON {
		return "not JSON"
	}
	return value
}
