package server_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/reference/server"
)

const collected = `{"entity":"s1","type":"shipment.collected","payload":{"crates":14}}`

func edit(version int, payload string) string {
	return fmt.Sprintf(`{"entity":"s1","type":"shipment.edited","payload":%s,"entityVersion":%d}`, payload, version)
}

// race sends n requests at once, split over two replicas.
func race(w *world, n int, send func(w *world, i int) reply) []reply {
	replicas, replies := []*world{w, w.replica()}, make([]reply, n)
	var burst sync.WaitGroup
	for i := range replies {
		burst.Go(func() { replies[i] = send(replicas[i%2], i) })
	}
	burst.Wait()
	return replies
}

var contract = map[string]func(*world){
	"a retry replays before the version is checked": func(w *world) {
		first := w.post("ana", "k", edit(0, `{"crates":14}`))
		w.save("office", edit(1, `{"crates":12}`))
		w.wantReplay(first, w.replica().post("ana-new", "k", edit(0, `{ "crates": 14 }`)))
		assert.GreaterOrEqual(w, len(first.get("receipt")), 16)
		assert.NotContains(w, first.header.Get("Location"), first.get("receipt"))
		assert.Equal(w, first.get("receipt"), w.read("ana", first.header.Get("Location")).get("receipt"))
		w.wantProblem(w.do("office", "GET", first.header.Get("Location"), "", ""), 404, "not-found")
	},
	"each user lists their own writes, oldest first": func(w *world) {
		assert.JSONEq(w, `[]`, w.read("ana", "/v1/mutations").body)
		w.post("ana", "k", collected)
		w.post("office", "k", collected)
		w.save("ana", `{"entity":"s2","type":"t","payload":{"note":"dz1"},"Type":7}`)
		w.save("ana", collected)
		assert.JSONEq(w, `[["s1",1,{"crates":14},"disabled"],["s2",1,{"note":"dz1"},"disabled"],["s1",3,{"crates":14},"disabled"]]`,
			w.read("ana", "/v1/mutations").get("#.[entity,version,payload,notification]"))
		assert.Equal(w, `[1,3]`, w.read("ana", "/v1/mutations?entity=s1").get("#.version"))
		assert.Equal(w, `[2]`, w.read("office", "/v1/mutations").get("#.version"))
		assert.Equal(w, `[3,1]`, w.read("office", "/v1/entities").get("#.version"))
	},
	"the second route is real, and shares the keys": func(w *world) {
		w.post("ana", "k", collected)
		w.wantProblem(w.do("ana", "PATCH", "/v1/entities/s1", "k", collected), 422, "key-reused")
		w.wantProblem(w.do("ana", "PATCH", "/v1/entities/s2", "k2", collected), 422, "invalid")
		w.do("ana", "PATCH", "/v1/entities/s1", "k3", collected)
		w.do("ana", "PATCH", "/v1/entities/s1", "k4", `{"type":"t","payload":{}}`)
		assert.Equal(w, `[1,2,3]`, w.read("ana", "/v1/mutations").get("#.version"))
	},
	"text stays text": func(w *world) {
		const payload = `{"":null,"a\"'\\;--":"\u0000<é😀","$deleted":[{"n":9007199254740993}],"12":"12","t":true}`
		w.save("ana", `{"entity":"a/b'; --é","type":"t","payload":`+payload+`}`)
		entity := w.read("ana", "/v1/entities/"+url.PathEscape("a/b'; --é"))
		assert.JSONEq(w, payload, entity.get("fields"))
		assert.Contains(w, entity.body, "9007199254740993")
		assert.Equal(w, "false", entity.get("deleted"))
	},
	"a conflict keeps both values until it is promoted": func(w *world) {
		office := w.save("office", edit(0, `{"crates":12,"dock":3}`))
		lost := w.post("ana", "k", edit(0, `{"crates":14,"dock":3.0,"note":"wet"}`))
		w.wantProblem(lost, 409, "conflict")
		assert.JSONEq(w, `[["crates",12,"office",14,"ana"]]`, lost.get("conflict.fields.#.[field,server.value,server.by,yours.value,yours.by]"))
		assert.Equal(w, office.get("savedAt"), lost.get("conflict.fields.0.server.at"))
		assert.JSONEq(w, `{"crates":12,"dock":3}`, w.read("ana", "/v1/entities/s1").get("fields"))
		assert.JSONEq(w, `[]`, w.read("ana", "/v1/mutations").body)
		path := "/v1/conflicts/" + lost.get("conflict.id")
		assert.JSONEq(w, lost.get("conflict"), w.read("ana", path).body)

		w.wantProblem(w.do("office", "POST", path+"/promote", "p", ""), 404, "not-found")
		replies := race(w, 8, func(w *world, i int) reply { return w.do("ana", "POST", path+"/promote", fmt.Sprint("p", i), "") })
		for _, got := range replies {
			assert.Equal(w, w.read("ana", "/v1/mutations").get("0.receipt"), got.get("receipt"))
		}
		assert.JSONEq(w, `[2,{"crates":14,"dock":3,"note":"wet"}]`, w.read("ana", "/v1/entities/s1").get("[version,fields]"))
		assert.Equal(w, `[2]`, w.read("ana", "/v1/conflicts").get("#.promotedVersion"))
		w.wantReplay(lost, w.post("ana", "k", edit(0, `{"crates":14,"dock":3.0,"note":"wet"}`)))
	},
	"a delete erases nothing": func(w *world) {
		w.save("office", collected)
		lost := w.post("ana", "k", `{"entity":"s1","type":"shipment.deleted","payload":{},"entityVersion":0}`)
		assert.JSONEq(w, `[["$deleted",false,"office",true]]`, lost.get("conflict.fields.#.[field,server.value,server.by,yours.value]"))
		w.do("ana", "POST", "/v1/conflicts/"+lost.get("conflict.id")+"/promote", "p", "")
		assert.JSONEq(w, `[true,{"crates":14},"ana"]`, w.read("ana", "/v1/entities/s1").get("[deleted,fields,updatedBy]"))
	},
	"of writes racing on one version, one applies": func(w *world) {
		statuses := map[int]int{}
		for _, got := range race(w, 16, func(w *world, i int) reply {
			return w.post("ana", fmt.Sprint(i), edit(0, fmt.Sprintf(`{"crates":%d}`, i)))
		}) {
			statuses[got.status]++
		}
		assert.Equal(w, map[int]int{201: 1, 409: 15}, statuses)
	},
	"a create is identified by its entity": func(w *world) {
		const created = `{"entity":"s1","type":"shipment.created","payload":{"crates":1},"entityVersion":0}`
		replies := race(w, 16, func(w *world, i int) reply { return w.post("ana", fmt.Sprint(i), created) })
		w.save("office", collected)
		for _, first := range replies {
			w.wantReplay(first, w.post("ana", "late", created))
		}
		w.wantProblem(w.post("ana", "edited", strings.Replace(created, ":1}", ":2}", 1)), 422, "already-created")
		w.wantProblem(w.post("office", "theirs", created), 422, "already-created")
		assert.Equal(w, `[1]`, w.read("ana", "/v1/mutations").get("#.version"))
	},
	"bad input is named, and leaves nothing": func(w *world) {
		for body, detail := range map[string]string{
			`{"entity":`:                "at byte 10",
			`[]`:                        "must be a JSON object",
			"{\"entity\":\"\xff\"}":     "not UTF-8",
			`null`:                      "entity must be",
			`{"entity":7}`:              "entity must be a string",
			`{"entity":"\u0000"}`:       "without NUL",
			`{"entity":"e"}`:            "type must be",
			`{"entity":"e","type":"t"}`: "payload must be an object",
			edit(0, `[]`):               "payload must be an object",
			edit(-1, `{}`):              "cannot be negative",
			`{"entityVersion":1.5}`:     "entityVersion must be a whole number",
			`{"ownVersions":["1"]}`:     "ownVersions must be",
			edit(0, `{"`+strings.Repeat("n", 1025)+`":1}`):                         "at most 1024 bytes",
			edit(0, `{"n":`+strings.Repeat("[", 102)+strings.Repeat("]", 102)+`}`): "payload.n is nested more than 100 deep",
		} {
			got := w.post("ana", detail+fmt.Sprint(len(body)), body)
			w.wantProblem(got, 422, "invalid")
			assert.Contains(w, got.get("detail"), detail)
		}
		w.wantProblem(w.post("stranger", "k", collected), 401, "unauthorized")
		w.wantProblem(w.do("stranger", "GET", "/v1/entities", "", ""), 401, "unauthorized")
		w.wantProblem(w.do("ana", "DELETE", "/v1/mutations", "k", ""), 405, "method-not-allowed")
		w.wantProblem(w.do("ana", "GET", "/v1/mutations?entity=%00", "", ""), 422, "invalid")
		for _, path := range []string{"/v2", "/v1/entities/s1", "/v1/entities/%00%ff", "/v1/conflicts/none"} {
			w.wantProblem(w.do("ana", "GET", path, "", ""), 404, "not-found")
		}
		assert.JSONEq(w, `[]`, w.read("ana", "/v1/entities").body)
	},
	"a lost database is a passing failure": func(w *world) {
		w.read("", "/healthz")
		require.NoError(w, w.Close())
		w.wantProblem(w.post("ana", "k", collected), 503, "unavailable")
		w.wantProblem(w.do("ana", "GET", "/v1/mutations", "", ""), 503, "unavailable")
		w.wantProblem(w.do("", "GET", "/healthz", "", ""), 503, "unavailable")
	},
}

func TestContract(t *testing.T) {
	testenv.EachStore(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		for name, test := range contract {
			t.Run(name, func(t *testing.T) { test(open(t, server.Config{DB: newDatabase(t)})) })
		}
		for name, test := range notificationContract {
			t.Run(name, func(t *testing.T) { test(t, newDatabase(t)) })
		}
		t.Run("merges follow the history", func(t *testing.T) { testMerges(t, open(t, server.Config{DB: newDatabase(t)})) })
	})
}

func TestAccessLogHoldsNoReceipt(t *testing.T) {
	var log bytes.Buffer
	w := open(t, server.Config{DB: filepath.Join(t.TempDir(), "db"), AccessLog: slog.New(slog.NewTextHandler(&log, nil))})
	receipt := w.save("ana", collected).get("receipt")
	w.do("ana", http.MethodGet, "/v1/mutations/"+receipt+"?r="+receipt, "", "")
	assert.Contains(t, log.String(), "method=POST route=/v1/mutations status=201")
	assert.Contains(t, log.String(), "method=GET route=/v1/mutations/{id} status=404")
	assert.NotContains(t, log.String(), receipt)
}
