package dialecttest_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deadzone/deadzone/scenarios"
)

const (
	queued      = "testdata/queued-lost-ack.yaml"
	retries     = "lost-ack cut-request equal-writes"
	serverBasic = "replay key-reuse distinct-keys"
)

func TestEveryPlaceOfAKeyInEveryPairing(t *testing.T) {
	trials := map[string]trial{}
	for name, w := range map[string]wire{
		"header": inHeader, "json": inJSON, "query": inQuery, "path": inPath,
		"form": inForm, "multipart": inMultipart, "gzip": compressed, "graphql": graphQL,
	} {
		pairings := map[string]trial{"stand-in": {serverConfig: standIn}, "their server": {backend: new(w.server())}}
		if slices.Contains([]string{"header", "json", "query", "gzip"}, name) {
			pairings["our server"] = trial{}
		}
		for pairing, tr := range pairings {
			tr.config, tr.client, tr.run = w.config, w.client(), retries
			trials[name+"/"+pairing+"/correct"] = tr
			tr.client, tr.run, tr.breaks = with(tr.client, mintingKeys), "lost-ack", scenarios.Once
			trials[name+"/"+pairing+"/new keys"] = tr
		}
		driven := trial{config: w.config, serverConfig: "write: " + w.write, backend: new(w.server()), run: serverBasic}
		trials[name+"/our driver/correct"] = driven
		driven.backend, driven.run, driven.breaks = &server{decode: w.decode, forgets: true}, "replay", scenarios.Once
		trials[name+"/our driver/forgets keys"] = driven
	}
	runAll(t, trials)
}

func TestNoKeysAndNaturalKeys(t *testing.T) {
	put := client{encode: func(s sending) message {
		return with(post(s, "/orders/"+s.first().entity, object{"note": s.first().note}, nil), func(m *message) { m.method = http.MethodPut })
	}}
	const natural = "key: {path: '^/orders/([^/]+)$', natural: true}"
	// With no key, a timeout on a busy machine would really duplicate or reorder a write.
	patient := keyless.config + "\nclient: {timing: {timeout_ms: 6000}}"
	runAll(t, map[string]trial{
		"no key, no trouble":        {config: patient, client: keyless.client(), run: "clean lost-request equal-writes"},
		"no key on our server":      {config: keyless.config, client: keyless.client(), run: "lost-ack", breaks: scenarios.Once},
		"no key on the stand-in":    {config: keyless.config, serverConfig: standIn, client: keyless.client(), run: "lost-ack", breaks: scenarios.Once},
		"a PUT needs no key":        {config: patient, serverConfig: standIn, client: put, run: "lost-ack entity-order", blind: scenarios.Once},
		"but a late PUT overwrites": {config: keyless.config, serverConfig: standIn, client: put, run: "zombie-request", breaks: scenarios.Order},
		"keyed server scenarios":    {config: keyless.config, serverConfig: "write: " + jsonWrite, backend: new(keyless.server()), run: "replay key-reuse", skipped: "key is none"},
		"natural":                   {config: natural, serverConfig: standIn, client: put, run: "lost-ack drop-mid-body"},
		"natural, id made per try":  {config: natural, serverConfig: standIn, client: with(inPath.client(), mintingKeys), run: "lost-ack", breaks: scenarios.Once},
		"natural, two edits":        {config: natural, serverConfig: standIn, client: put, run: "entity-order equal-writes", skipped: "key.natural"},
		"natural, undeclared":       {config: inPath.config, serverConfig: standIn, client: put, run: "clean", setUp: "natural: true"},
		"the entity misused as key": {config: inJSON.config, backend: new(inJSON.server()), client: client{encode: inJSON.encode, entityKey: true}, run: "entity-order", breaks: scenarios.StableKey},
	})
}

func TestBatches(t *testing.T) {
	itemKeys := client{encode: batched.encode, batches: true, regroups: true}
	list := client{batches: true, encode: func(s sending) message {
		var ops []object
		for _, it := range s.items {
			ops = append(ops, mutation(it, nil))
		}
		return post(s, "/sync", ops, map[string]string{"Idempotency-Key": s.key})
	}}
	regrouping := with(list, func(c *client) { c.regroups = true })
	growing := with(regrouping, func(c *client) {
		c.encode = func(s sending) message {
			s.key = s.first().key
			return list.encode(s)
		}
	})
	noRequestKey := with(itemKeys, func(c *client) {
		c.encode = func(s sending) message {
			return with(batched.encode(s), func(m *message) { delete(m.header, "Idempotency-Key") })
		}
	})
	const all, suggestion = queued + " testdata/queued-twins.yaml lost-ack poison-write", "batch: {items: 'sync.ops', key: 'id'}"
	runAll(t, map[string]trial{
		"item keys":                    {config: batched.config, serverConfig: standIn, client: itemKeys, run: all},
		"item keys, their server":      {config: batched.config, backend: new(batched.server()), client: itemKeys, run: queued + " entity-order"},
		"item keys, made per attempt":  {config: batched.config, serverConfig: standIn, client: with(itemKeys, mintingKeys), run: queued, breaks: scenarios.Once},
		"item keys, server ignores":    {config: batched.config, backend: &server{decode: batched.decode, forgets: true}, client: itemKeys, run: queued, breaks: scenarios.Once},
		"item keys, never dequeues":    {config: batched.config, serverConfig: standIn, client: with(itemKeys, func(c *client) { c.keepsSent = true }), run: "clean", breaks: scenarios.Drains},
		"a reply for each item":        {config: batched.config, serverConfig: `stand_in: {body: '{"results":[{{items}}]}', item: '{"id":"{{item.id}}","receipt":"{{receipt}}"}'}`, client: with(itemKeys, needsResults), run: queued + " receipt-private"},
		"items refused in a 200":       {config: batched.config + itemErrors, serverConfig: standIn, client: with(itemKeys, readsItemErrors), run: "reject-then-accept poison-write"},
		"item errors go unread":        {config: batched.config + itemErrors, serverConfig: standIn, client: itemKeys, run: "reject-then-accept", breaks: scenarios.NoLoss},
		"request key":                  {config: "batch: {items: $}", serverConfig: standIn, client: list, run: all},
		"request key, regroups":        {config: "batch: {items: $}", serverConfig: standIn, client: regrouping, run: queued, breaks: scenarios.Once},
		"request key, grows":           {config: "batch: {items: $}", serverConfig: standIn, client: growing, run: queued, breaks: scenarios.StableBody},
		"undeclared, request key":      {serverConfig: standIn, client: list, run: queued},
		"undeclared, regroups":         {serverConfig: standIn, client: regrouping, run: queued, breaks: scenarios.Once},
		"undeclared, both keys":        {serverConfig: standIn, client: itemKeys, run: queued, setUp: suggestion},
		"undeclared, item keys":        {serverConfig: standIn, client: noRequestKey, run: queued, setUp: suggestion},
		"a list that is not a batch":   {serverConfig: standIn, client: batched.client(), run: queued},
		"the wrong path for the items": {config: "batch: {items: ops, key: id}", serverConfig: standIn, client: itemKeys, run: queued, setUp: "in the list at sync.ops"},
		"the wrong path for the key":   {config: "batch: {items: sync.ops, key: uuid}", serverConfig: standIn, client: itemKeys, run: queued, setUp: suggestion},
	})
}

const itemErrors = `
errors: {json: results.0.error}
replies:
  rejected: {status: 200, body: '{"results":[{{items}}]}'}
  rejected_item: '{"type":"{{item.type}}","error":"invalid"}'`

func readsItemErrors(c *client) {
	c.judge = func(status int, body string) string {
		if body == `{"results":[{"type":"shipment.collected","error":"invalid"}]}` {
			return "rejected"
		}
		return byStatus(status)
	}
}

func needsResults(c *client) {
	c.judge = func(status int, body string) string {
		var reply struct {
			Results []struct{ ID, Receipt string }
		}
		if json.Unmarshal([]byte(body), &reply) != nil || len(reply.Results) == 0 || reply.Results[0].ID == "" || reply.Results[0].Receipt == "" {
			return "retry"
		}
		return byStatus(status)
	}
}

func TestVolatileFieldsAndCoalescing(t *testing.T) {
	stamping := client{encode: func(s sending) message {
		return post(s, mutations, mutation(s.first(), object{"meta": object{"sentAt": time.Now()}}), map[string]string{"Idempotency-Key": s.key})
	}}
	coalescing := client{encode: plain.encode, coalesces: true}
	const coalesces = "client: {coalesces: true}"
	runAll(t, map[string]trial{
		"volatile on our server":   {config: "volatile: [meta.sentAt]", client: stamping, run: retries},
		"volatile on the stand-in": {config: "volatile: ['*.sentAt']", serverConfig: standIn, client: stamping, run: retries},
		"another field changes":    {config: "volatile: [meta.attempt]", serverConfig: standIn, client: stamping, run: "lost-ack", breaks: scenarios.StableBody},
		"coalescing":               {config: coalesces, client: coalescing, run: queued + " entity-order"},
		"coalescing, overwriting":  {config: coalesces, backend: &server{decode: plain.decode, show: latestOfEach}, client: coalescing, run: queued + " entity-order"},
		"coalescing, new keys":     {config: coalesces, client: with(coalescing, mintingKeys), run: queued, breaks: scenarios.Once},
		"coalescing, undeclared":   {client: coalescing, run: queued, breaks: scenarios.NoLoss},
	})
}

func TestProbes(t *testing.T) {
	showing := func(show func([]item) []item) *server { return &server{decode: plain.decode, show: show} }
	twice := showing(func(effects []item) []item {
		var doubled []item
		for _, it := range effects {
			doubled = append(doubled, it, it)
		}
		return doubled
	})
	twoLists := showing(func(effects []item) []item { return slices.Concat(effects, effects) })
	byKey := showing(func(effects []item) []item {
		slices.SortFunc(effects, func(a, b item) int { return strings.Compare(a.key, b.key) })
		return effects
	})
	good, bad := plain.client(), with(plain.client(), mintingKeys)
	late := &server{decode: plain.decode, lag: time.Second}
	runAll(t, map[string]trial{
		"twice per effect":           {backend: twice, client: good, run: "lost-ack entity-order equal-writes", blind: scenarios.Once},
		"twice per effect, new keys": {backend: twice, client: bad, run: "lost-ack", breaks: scenarios.Once},
		"in two lists":               {backend: twoLists, client: good, run: "lost-ack entity-order"},
		"out of order":               {backend: byKey, client: good, run: "entity-order", blind: scenarios.Order},
		"out of order, new keys":     {backend: byKey, client: bad, run: "lost-ack", breaks: scenarios.Once},
		"overwriting":                {backend: showing(latestOfEach), client: good, run: "lost-ack entity-order zombie-request", blind: scenarios.Once},
		"overwriting, new keys":      {backend: showing(latestOfEach), client: bad, run: "lost-ack", breaks: scenarios.StableKey},
		"overwriting, driven":        {backend: showing(latestOfEach), serverConfig: "write: " + jsonWrite, run: serverBasic, blind: scenarios.Once},
		"late, and declared":         {backend: late, serverConfig: "timing: {settle_ms: 2500}", client: good, run: "clean"},
		"late":                       {backend: late, client: good, run: "clean", setUp: "still appearing"},
		"without the tracer":         {backend: showing(func([]item) []item { return nil }), client: good, run: "clean", setUp: "make the probe list"},
		"one page of several":        {backend: showing(func(e []item) []item { return append(e[:3], item{note: `"has_more": true`}) }), client: good, run: "clean", setUp: "one page"},
		"unevenly":                   {backend: showing(func(e []item) []item { return append(e, e[0]) }), client: good, run: "clean", setUp: "equally often"},
		"the last of all, shared":    {backend: showing(func(e []item) []item { return e[len(e)-1:] }), client: good, run: "clean", setUp: "--parallel 1"},
	})
}

func refreshing(field string) func(string) string {
	return func(tokenURL string) string {
		reply, err := (&http.Client{Transport: transport, Timeout: time.Second}).Post(tokenURL, "application/x-www-form-urlencoded", strings.NewReader("grant_type=refresh_token"))
		if err != nil {
			return ""
		}
		defer reply.Body.Close()
		var body any
		_ = json.NewDecoder(reply.Body).Decode(&body) // no token is then found
		return text(body, field)
	}
}

func TestTheirOwnAuth(t *testing.T) {
	own := client{refresh: refreshing("data.access_token"), encode: func(s sending) message {
		return with(plain.encode(s), func(m *message) {
			delete(m.header, "Authorization")
			m.header["X-Api-Key"] = s.token
		})
	}}
	dropping := with(own, func(c *client) {
		c.judge = func(status int, _ string) string { return strings.Replace(byStatus(status), "expired", "sent", 1) }
	})
	const auth, users = `auth: {token_path: /oauth/token, token_reply: '{"data":{"access_token":"{{token}}"}}'}`, "users: [{X-Api-Key: sesame-1234}]"
	guarded := &server{decode: plain.decode, apiKey: "sesame-1234"}
	runAll(t, map[string]trial{
		"our server":     {config: auth, client: own, run: "token-expiry"},
		"their server":   {config: auth, backend: guarded, serverConfig: users, client: own, run: "token-expiry token-expiry-after-commit refresh-fails"},
		"drops on a 401": {config: auth, backend: guarded, serverConfig: users, client: dropping, run: "token-expiry", breaks: scenarios.NoLoss},
		"no users":       {config: auth, backend: guarded, client: own, run: "clean", setUp: "server.users"},
	})
}

func TestStatusesAndWording(t *testing.T) {
	byCode := client{encode: graphQL.encode, refresh: refreshing("token"), judge: func(status int, body string) string {
		for code, outcome := range map[string]string{"BAD_INPUT": "rejected", "BUSY": "retry", "UNAUTHENTICATED": "expired"} {
			if strings.Contains(body, code) {
				return outcome
			}
		}
		return byStatus(status)
	}}
	always200 := &server{decode: graphQL.decode, answer: func(status int, id string) (int, string) {
		if status != http.StatusCreated {
			return http.StatusOK, `{"errors":[{"extensions":{"code":"BAD_INPUT"}}]}`
		}
		return http.StatusOK, fmt.Sprintf(`{"data":{"add":{"id":%q}},"errors":null}`, id)
	}}
	seeOther := &server{decode: plain.decode, answer: func(int, string) (int, string) { return http.StatusSeeOther, "{}" }}
	following := client{encode: plain.encode, judge: func(status int, _ string) string {
		return map[bool]string{true: "sent", false: "retry"}[status == http.StatusSeeOther]
	}}
	const inBody = "reject-then-accept in-flight-409 token-expiry"
	runAll(t, map[string]trial{
		"errors in a 200":            {config: graphQL.config, backend: always200, client: byCode, run: inBody},
		"errors in a 200, stand-in":  {config: graphQL.config, serverConfig: standIn, client: byCode, run: inBody},
		"any 200 taken for success":  {config: graphQL.config, backend: always200, client: graphQL.client(), run: "reject-then-accept", breaks: scenarios.NoLoss},
		"errors in a 200, driven":    {config: graphQL.config, backend: always200, serverConfig: "write: " + graphQL.write, run: serverBasic},
		"a clean write's 200 errors": {config: "key: {json: k}", backend: always200, serverConfig: "write: " + jsonWrite, run: "replay", setUp: "BAD_INPUT"},
		"303 is saved":               {config: "statuses: {saved: [303]}", backend: seeOther, client: following, run: "lost-ack"},
		"303, undeclared":            {backend: seeOther, client: following, run: "lost-ack", setUp: "statuses.saved"},
		"500 is final":               {config: "statuses: {rejected: [500]}", client: plain.client(), run: "server-errors", skipped: "500 another meaning"},
		"422 is retried":             {config: "statuses: {retry: [422]}", serverConfig: standIn, client: plain.client(), run: "reject-then-accept", skipped: "422 another meaning"},
		"no words for a rejection":   {backend: new(plain.server()), client: plain.client(), run: "reject-then-accept in-flight-409", skipped: "it needs replies."},
	})
}

func TestSetUpMistakes(t *testing.T) {
	changed := func(change func(*message)) client {
		return client{encode: func(s sending) message { return with(plain.encode(s), change) }}
	}
	demanding := &server{decode: plain.decode, answer: func(int, string) (int, string) { return http.StatusPreconditionRequired, "{}" }}
	trials := map[string]trial{
		"the key is in another header": {serverConfig: standIn, client: inHeader.client(), setUp: "key: {header: X-Op}"},
		"the key is in the JSON":       {serverConfig: standIn, client: inJSON.client(), setUp: "key: {json: 'meta.opId'}"},
		"the key is deeper":            {config: "key: {json: opId}", client: inJSON.client(), setUp: "key: {json: 'meta.opId'}"},
		"the key is in the form":       {serverConfig: standIn, client: inForm.client(), setUp: "key: {form: 'op'}"},
		"the key is in the query":      {serverConfig: standIn, client: inQuery.client(), setUp: "key: {query: 'op'}"},
		"the key is in the path":       {serverConfig: standIn, client: inPath.client(), setUp: "key: {path: '^/orders/([^/]+)'}"},
		"the key is the usual one":     {config: inHeader.config, client: plain.client(), setUp: "key: {header: Idempotency-Key}"},
		"their protocol, our server":   {config: inForm.config, client: inForm.client(), setUp: "server.stand_in"},
		"no token":                     {client: changed(func(m *message) { delete(m.header, "Authorization") }), setUp: "Send the token"},
		"no tracer":                    {client: changed(func(m *message) { m.body = []byte("{}") }), setUp: "tracer is not in its URL or body"},
		"an unknown coding":            {client: changed(func(m *message) { m.header["Content-Encoding"] = "lz4" }), setUp: "Content-Encoding lz4"},
		"the server is not running":    {serverConfig: "url: 'http://" + deafServer(t) + "', effects: {get: /}", client: plain.client(), setUp: "is it running at"},

		"a missing key is a verdict":    {client: keyless.client(), breaks: scenarios.StableKey},
		"also if the server accepts it": {backend: new(plain.server()), client: keyless.client(), breaks: scenarios.StableKey},
		"also if it answers 428":        {backend: demanding, client: keyless.client(), breaks: scenarios.StableKey},
		"also beside a request's id":    {config: "key: {header: Idempotency-Key}", serverConfig: standIn, client: inHeader.client(), breaks: scenarios.StableKey},
	}
	for name, tr := range trials {
		tr.run = "clean"
		trials[name] = tr
	}
	runAll(t, trials)
}
