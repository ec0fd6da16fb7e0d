package dialecttest_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"path"
	"time"
)

// wire is one vendor's protocol, from both sides.
type wire struct {
	config string // what deadzone.yaml says about it
	write  string // server.write
	encode func(sending) message
	decode func(*http.Request) []item
}

func post(s sending, path string, body any, header map[string]string) message {
	text, err := json.Marshal(body)
	if err != nil {
		panic(err)
	}
	m := message{http.MethodPost, path, map[string]string{"Content-Type": "application/json", "Authorization": "Bearer " + s.token}, text}
	maps.Copy(m.header, header)
	return m
}

// mutation is a body that the reference server takes too.
func mutation(it item, extra object) object {
	body := object{"entity": it.entity, "type": "shipment.collected", "payload": object{"note": it.note}}
	maps.Copy(body, extra)
	return body
}

const (
	mutations    = "/v1/mutations"
	mutationBody = `'{"entity":"{{entity}}","payload":{"note":"{{tracer}}"}}'`
	jsonWrite    = `{path: /orders, body: ` + mutationBody + `}`
)

func readMutation(key func(*http.Request, any) string) func(*http.Request) []item {
	return func(r *http.Request) []item {
		body := readJSON(r)
		return []item{{key: key(r, body), entity: text(body, "entity"), note: text(body, "payload.note")}}
	}
}

func readForm(r *http.Request) []item {
	return []item{{key: r.PostFormValue("op"), entity: r.PostFormValue("sku"), note: r.PostFormValue("meta[note]")}}
}

var (
	plain = wire{
		"", jsonWrite,
		func(s sending) message {
			return post(s, mutations, mutation(s.first(), nil), map[string]string{"Idempotency-Key": `"` + s.key + `"`})
		},
		readMutation(func(r *http.Request, _ any) string { return r.Header.Get("Idempotency-Key") }),
	}
	inHeader = wire{
		"key: {header: x-op}", jsonWrite,
		func(s sending) message {
			return post(s, mutations, mutation(s.first(), nil), map[string]string{"X-Op": s.key})
		},
		readMutation(func(r *http.Request, _ any) string { return r.Header.Get("X-Op") }),
	}
	inJSON = wire{
		"key: {json: $.meta.opId}", jsonWrite,
		func(s sending) message {
			return post(s, mutations, mutation(s.first(), object{"meta": object{"opId": s.key}}), nil)
		},
		readMutation(func(_ *http.Request, body any) string { return text(body, "meta.opId") }),
	}
	inQuery = wire{
		"key: {query: op}", jsonWrite,
		func(s sending) message { return post(s, mutations+"?op="+s.key, mutation(s.first(), nil), nil) },
		readMutation(func(r *http.Request, _ any) string { return r.URL.Query().Get("op") }),
	}
	inPath = wire{
		"key: {path: '^/orders/([^/]+)$'}", jsonWrite,
		func(s sending) message { return post(s, "/orders/"+s.key, mutation(s.first(), nil), nil) },
		readMutation(func(r *http.Request, _ any) string { return path.Base(r.URL.Path) }),
	}
	inForm = wire{
		"key: {form: op}", `{path: /orders, body: 'sku={{entity}}&meta[note]={{tracer}}'}`,
		func(s sending) message {
			m := post(s, "/orders", nil, map[string]string{"Content-Type": "application/x-www-form-urlencoded"})
			m.body = []byte(url.Values{"op": {s.key}, "sku": {s.first().entity}, "meta[note]": {s.first().note}}.Encode())
			return m
		},
		readForm,
	}
	// Each attempt has a boundary of its own.
	inMultipart = wire{
		"key: {form: op}",
		`{path: /orders, headers: {Content-Type: multipart/form-data; boundary=cut}, body: "--cut\r\nContent-Disposition: form-data; name=\"meta[note]\"\r\n\r\n{{tracer}}\r\n--cut\r\nContent-Disposition: form-data; name=sku\r\n\r\n{{entity}}\r\n--cut--\r\n"}`,
		func(s sending) message {
			var body bytes.Buffer
			form := multipart.NewWriter(&body)
			for name, value := range map[string]string{"op": s.key, "sku": s.first().entity, "meta[note]": s.first().note, "photo": "\xff\xd8\xff"} {
				_ = form.WriteField(name, value) // a buffer takes any write
			}
			form.Close()
			m := post(s, "/orders", nil, map[string]string{"Content-Type": form.FormDataContentType()})
			m.body = body.Bytes()
			return m
		},
		readForm,
	}
	// Each attempt has a time of its own in the gzip header.
	compressed = wire{
		inJSON.config, jsonWrite,
		func(s sending) message {
			m := inJSON.encode(s)
			var body bytes.Buffer
			w := gzip.NewWriter(&body)
			w.Comment = time.Now().String()
			_, _ = w.Write(m.body) // a buffer takes any write
			w.Close()
			m.body, m.header["Content-Encoding"] = body.Bytes(), "gzip"
			return m
		},
		inJSON.decode,
	}
	graphQL = wire{
		`key: {json: variables.input.clientMutationId}
errors: {json: errors.0.extensions.code, retry: [BUSY], unauthorized: [UNAUTHENTICATED]}
replies:
  rejected: {status: 200, body: '{"errors":[{"extensions":{"code":"BAD_INPUT"}}]}'}
  in_flight: {status: 200, body: '{"errors":[{"extensions":{"code":"BUSY"}}]}'}
  unauthorized: {status: 200, body: '{"errors":[{"extensions":{"code":"UNAUTHENTICATED"}}]}'}`,
		`{path: /graphql, body: '{"query":"mutation($input:In!){add(input:$input){id}}","variables":{"input":{"sku":"{{entity}}","note":"{{tracer}}"}}}'}`,
		func(s sending) message {
			input := object{"clientMutationId": s.key, "sku": s.first().entity, "note": s.first().note}
			return post(s, "/graphql", object{"query": "mutation($input:In!){add(input:$input){id}}", "variables": object{"input": input}}, nil)
		},
		func(r *http.Request) []item {
			body := readJSON(r)
			return []item{{key: text(body, "variables.input.clientMutationId"), entity: text(body, "variables.input.sku"), note: text(body, "variables.input.note")}}
		},
	}
	// Items have keys, and the request has one too.
	batched = wire{
		"batch: {items: sync.ops, key: id}", "",
		func(s sending) message {
			var ops []object
			for _, it := range s.items {
				ops = append(ops, mutation(it, object{"id": it.key}))
			}
			return post(s, "/sync", object{"sync": object{"ops": ops}}, map[string]string{"Idempotency-Key": s.key})
		},
		func(r *http.Request) (items []item) {
			body, _ := readJSON(r).(object)
			sync, _ := body["sync"].(object)
			ops, _ := sync["ops"].([]any)
			for _, op := range ops {
				items = append(items, item{key: text(op, "id"), entity: text(op, "entity"), note: text(op, "payload.note")})
			}
			return items
		},
	}
	keyless = wire{
		"key: none", jsonWrite,
		func(s sending) message { return post(s, mutations, mutation(s.first(), nil), nil) },
		readMutation(func(*http.Request, any) string { return "" }),
	}
)

func (w wire) client() client { return client{encode: w.encode} }
func (w wire) server() server { return server{decode: w.decode} }
