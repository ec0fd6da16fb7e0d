// Package dialect reads an API's requests and replies: which writes a request
// carries, under which keys, and what a reply means for them.
package dialect

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Dialect is how one API words things. The zero value is the reference wire.
type Dialect struct {
	Key      Key      `yaml:"key" doc:"Where a request carries its idempotency key."`
	Batch    Batch    `yaml:"batch" doc:"Where the writes are in a request that carries several."`
	Volatile []string `yaml:"volatile" doc:"Paths of request fields that may change between attempts; * matches any one name."`
	Statuses Statuses `yaml:"statuses" doc:"Statuses that mean something else in this API."`
	Errors   Errors   `yaml:"errors" doc:"Where a reply's body says what went wrong, if its status does not."`
	Replies  Replies  `yaml:"replies" doc:"How this API words the replies that the fake makes up."`

	// IsTracer tells real tracers from random text of the same shape.
	// By default all such text is a tracer.
	IsTracer func(string) bool `yaml:"-"`
}

// Write is one write as one request carries it.
type Write struct {
	Tracer string `json:"tracer"`
	Key    string `json:"key,omitempty"`
	// Digest identifies the decoded content, less its volatile fields.
	Digest string `json:"digest"`
	// Content is that content as JSON, or as it came if it has no structure.
	// It is empty past MaxContent bytes.
	Content string `json:"content,omitempty"`
	// Batched means that it was found among the items of a batch.
	Batched bool `json:"batched,omitempty"`
}

// MaxContent is the longest content that a Write keeps.
const MaxContent = 16 << 10

// Request is what a dialect finds in one request.
type Request struct {
	Key    string // the key of the request as a whole
	Writes []Write
	body   []byte
	tree   any
	items  []string // the JSON of each write's item; writes outside a batch come last, and have none
}

// Read finds the writes in a request whose body has been read.
func (d *Dialect) Read(target *url.URL, header http.Header, body []byte) (Request, error) {
	body, err := Decompress(header, body)
	if err != nil {
		return Request{}, err
	}
	req := Request{body: body}
	tracers := append(d.Tracers([]byte(target.RequestURI())), d.Tracers(body)...)
	if len(tracers) > 0 || d.Key.inBody() {
		req.tree = decode(target, header, body)
	}
	req.Key = d.Key.find(target, header, req.tree)
	if len(tracers) == 0 {
		return req, nil
	}
	whole := d.describe(req.tree, body)
	if whole.Key = req.Key; d.Batch.Items != "" {
		tracers = d.readBatch(&req, whole, tracers)
		whole.Key = cmp.Or(d.Batch.keyOf(marshal(req.tree)), req.Key)
	}
	req.Writes = slices.Clip(append(req.Writes, whole.forEach(tracers)...))
	return req, nil
}

// Emptied returns w as it is carried by a request that has kept w's key but
// lost its tracer.
func (r Request) Emptied(w Write) Write {
	w.Digest, w.Content = summarize(r.body)
	return w
}

func (d *Dialect) content(tree any, raw []byte) []byte {
	if tree == nil {
		return raw
	}
	return marshal(Without(tree, d.Batch.atBothLevels(d.Volatile)))
}

func (d *Dialect) describe(tree any, raw []byte) (w Write) {
	w.Digest, w.Content = summarize(d.content(tree, raw))
	return w
}

// forEach returns a copy of w for each different tracer.
func (w Write) forEach(tracers []string) (writes []Write) {
	seen := make(map[string]bool, len(tracers))
	for _, w.Tracer = range tracers {
		if !seen[w.Tracer] {
			seen[w.Tracer] = true
			writes = append(writes, w)
		}
	}
	return writes
}

func summarize(content []byte) (digest, text string) {
	sum := sha256.Sum256(content)
	if len(content) <= MaxContent {
		text = string(content)
	}
	return hex.EncodeToString(sum[:12]), text
}

// Lookup returns the value at a dotted path in a JSON document. A leading $
// and [0] for an index are accepted, as is the rest of GJSON's syntax.
func Lookup(document []byte, path string) gjson.Result {
	if path = dotted(path); path == "" {
		return gjson.ParseBytes(document)
	}
	return gjson.GetBytes(document, path)
}

func dotted(path string) string {
	return strings.TrimPrefix(indexInBrackets.ReplaceAllString(strings.TrimPrefix(path, "$"), ".$1"), ".")
}

// Plain returns a body decompressed and, if it is JSON, less its volatile fields.
func (d *Dialect) Plain(header http.Header, body []byte) []byte {
	if plain, err := Decompress(header, body); err == nil {
		body = plain
	}
	tree, _ := ParseJSON(body)
	return d.content(tree, body)
}
