package dialect

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	one  = "dz11111111111111111111"
	two  = "dz22222222222222222222"
	form = "application/x-www-form-urlencoded"
)

// sent is a request in which @1 and @2 stand for tracers.
type sent struct {
	uri, contentType, body string
	header                 http.Header
}

var withTracers = strings.NewReplacer("@1", one, "@2", two).Replace

func (s sent) parts(t testing.TB) (*url.URL, http.Header, []byte) {
	target, err := url.Parse(withTracers(s.uri))
	require.NoError(t, err)
	header := http.Header{}
	if s.header != nil {
		header = s.header.Clone()
	}
	if s.contentType != "" {
		header.Set("Content-Type", s.contentType)
	}
	return target, header, []byte(withTracers(s.body))
}

func (s sent) read(t testing.TB, d Dialect) Request {
	req, err := d.Read(s.parts(t))
	require.NoError(t, err)
	return req
}

func multipartOf(boundary string, fields ...string) sent {
	s := sent{contentType: "multipart/form-data; boundary=" + boundary}
	for i := 0; i < len(fields); i += 2 {
		s.body += "--" + boundary + "\r\nContent-Disposition: form-data; name=" + fields[i] + "\r\n\r\n" + fields[i+1] + "\r\n"
	}
	s.body += "--" + boundary + "--\r\n"
	return s
}

func TestReadFindsTheKey(t *testing.T) {
	for name, c := range map[string]struct {
		key  Key
		sent sent
		want string
	}{
		"bare header":      {Key{}, sent{body: "@1", header: http.Header{KeyHeader: {"k"}}}, "k"},
		"quoted header":    {Key{}, sent{body: "@1", header: http.Header{KeyHeader: {`"k\"1"`}}}, `k"1`},
		"none":             {Key{None: true}, sent{body: "@1", header: http.Header{KeyHeader: {"k"}}}, ""},
		"JSON path":        {Key{JSON: "$.ops[0].id"}, sent{body: `{"ops":[{"id":"k","n":"@1"}]}`}, "k"},
		"long number":      {Key{JSON: "id"}, sent{body: `{"id":9007199254740993,"n":"@1"}`}, "9007199254740993"},
		"null":             {Key{JSON: "id"}, sent{body: `{"id":null,"n":"@1"}`}, ""},
		"mislabelled JSON": {Key{JSON: "id"}, sent{contentType: form, body: `{"id":"k","n":"@1"}`}, "k"},
		"form":             {Key{Form: "a[b].c"}, sent{contentType: form, body: "a%5Bb%5D.c=k&n=x;@1"}, "k"},
		"multipart":        {Key{Form: "id"}, multipartOf("b", "id", "k", "n", "@1"), "k"},
		"JSON in a part":   {Key{JSON: "operations.id"}, multipartOf("b", "operations", `{"id":"k"}`, "file", "\xff@1"), "k"},
		"query":            {Key{Query: "id"}, sent{uri: "/?id=k&n=@1"}, "k"},
		"path group":       {Key{Path: regexp.MustCompile(`/orders/(\w+)/`)}, sent{uri: "/orders/k/pay", body: "@1"}, "k"},
		"whole path match": {Key{Path: regexp.MustCompile(`\d+$`)}, sent{uri: "/orders/17", body: "@1"}, "17"},
	} {
		t.Run(name, func(t *testing.T) {
			writes := c.sent.read(t, Dialect{Key: c.key}).Writes
			require.Len(t, writes, 1)
			assert.Equal(t, []string{one, c.want}, []string{writes[0].Tracer, writes[0].Key})
		})
	}
}

func TestContentIsComparedDecoded(t *testing.T) {
	itemKeys := Batch{Items: "ops", Key: "id"}
	for name, c := range map[string]struct {
		dialect       Dialect
		first, second sent
		same          bool
	}{
		"order, spacing, escapes": {Dialect{}, sent{body: `{"a":14,"n":"@1é"}`}, sent{body: `{ "n":"@1\u00e9", "a":14.0 }`}, true},
		"another value":           {Dialect{}, sent{body: `{"a":14,"n":"@1"}`}, sent{body: `{"a":"14","n":"@1"}`}, false},
		"long integers":           {Dialect{}, sent{body: `[9007199254740992,"@1"]`}, sent{body: `[9007199254740993,"@1"]`}, false},
		"form order":              {Dialect{}, sent{contentType: form, body: "a=+&n=@1"}, sent{contentType: form, body: "n=@1&a=%20"}, true},
		"boundaries":              {Dialect{}, multipartOf("x", "n", "@1"), multipartOf("y", "n", "@1"), true},
		"binary parts":            {Dialect{}, multipartOf("x", "n", "@1\xfe"), multipartOf("x", "n", "@1\xff"), false},
		"opaque bodies":           {Dialect{}, sent{body: "\x08\x01@1"}, sent{body: "\x08\x02@1"}, false},
		"queries with no body":    {Dialect{}, sent{uri: "/?n=@1&a=1"}, sent{uri: "/?n=@1&a=2"}, false},
		"a renewed token":         {Dialect{}, sent{uri: "/?n=@1&access_token=1"}, sent{uri: "/?n=@1&access_token=2"}, true},
		"volatile":                {Dialect{Volatile: []string{"$.log[*].at"}}, sent{body: `{"log":[{"at":1}],"n":"@1"}`}, sent{body: `{"log":[{"at":2}],"n":"@1"}`}, true},
		"volatile form field":     {Dialect{Volatile: []string{"a.b[0]"}}, sent{contentType: form, body: "a.b[0]=1&n=@1"}, sent{contentType: form, body: "a.b[0]=2&n=@1"}, true},
		"not that volatile":       {Dialect{Volatile: []string{"at"}}, sent{body: `{"x":{"at":1},"n":"@1"}`}, sent{body: `{"x":{"at":2},"n":"@1"}`}, false},
		"an item's envelope":      {Dialect{Batch: itemKeys}, sent{body: `{"at":1,"ops":[{"n":"@1"}]}`}, sent{body: `{"at":2,"ops":[{"n":"@1"},{"n":"@2"}]}`}, true},
		"a request key's batch":   {Dialect{Batch: Batch{Items: "$"}}, sent{body: `[{"n":"@1"}]`}, sent{body: `[{"n":"@1"},{"n":"@2"}]`}, false},
		"volatile, from the top":  {Dialect{Batch: itemKeys, Volatile: []string{"ops.*.try"}}, sent{body: `{"ops":[{"n":"@1","try":1}]}`}, sent{body: `{"ops":[{"n":"@1","try":2}]}`}, true},
		"volatile, in the item":   {Dialect{Batch: Batch{Items: "$"}, Volatile: []string{"try"}}, sent{body: `[{"n":"@1","try":1}]`}, sent{body: `[{"n":"@1","try":2}]`}, true},
	} {
		t.Run(name, func(t *testing.T) {
			first, second := c.first.read(t, c.dialect).Writes[0], c.second.read(t, c.dialect).Writes[0]
			assert.Equal(t, c.same, first.Digest == second.Digest, "%s\n%s", first.Content, second.Content)
		})
	}
}

func TestBatchItems(t *testing.T) {
	for name, c := range map[string]struct {
		batch      Batch
		body, want string
	}{
		"item keys":        {Batch{"ops", "id"}, `{"ops":[{"id":"a","n":"@1 @1"},{"id":"x"},{"id":"b","n":"@2"}]}`, "@1=a @2=b"},
		"equal items":      {Batch{"ops", ""}, `{"ops":[{"n":"@1"},{"n":"@1"}]}`, "@1=whole @1=whole"},
		"one JSON a line":  {Batch{"$", "id"}, "{\"id\":\"a\",\"n\":\"@1\"}\n{\"id\":\"b\",\"n\":\"@2\"}\n", "@1=a @2=b"},
		"only one line":    {Batch{"$", "id"}, `{"id":"a","n":"@1"}`, "@1=a"},
		"an item goes off": {Batch{"ops", "id"}, `{"id":"a","n":"@1"}`, "@1=a"},
		"outside the list": {Batch{"ops", "id"}, `{"ops":[{"id":"a","n":"@1"}],"n":"@2"}`, "@1=a @2=whole"},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, w := range (sent{body: c.body, header: http.Header{KeyHeader: {"whole"}}}).read(t, Dialect{Batch: c.batch}).Writes {
				got = append(got, w.Tracer+"="+w.Key)
			}
			assert.Equal(t, withTracers(c.want), strings.Join(got, " "))
		})
	}
}

func compress(t testing.TB, coding string, text []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	var err error
	switch coding {
	case "gzip":
		w, err = gzip.NewWriterLevel(&out, gzip.BestSpeed)
	case "deflate":
		w = zlib.NewWriter(&out)
	case "Deflate": // without its wrapper
		w, err = flate.NewWriter(&out, flate.BestSpeed)
	case "br":
		w = brotli.NewWriter(&out)
	case "zstd":
		w, err = zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest))
	}
	require.NoError(t, err)
	_, err = w.Write(text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.Bytes()
}

func TestDecompress(t *testing.T) {
	text := []byte(strings.Repeat(one, 50))
	for _, codings := range [][]string{{"gzip"}, {"deflate"}, {"Deflate"}, {"br"}, {"zstd"}, {"gzip", "br"}} {
		body := text
		for _, coding := range codings {
			body = compress(t, coding, body)
		}
		header := http.Header{"Content-Encoding": codings}
		plain, err := Decompress(header, body)
		require.NoError(t, err, codings)
		assert.Equal(t, text, plain, codings)
		_, err = Decompress(header, body[:len(body)/2])
		assert.ErrorContains(t, err, "undo Content-Encoding", codings)
	}
}

func TestLimits(t *testing.T) {
	member := compress(t, "gzip", make([]byte, 1<<20))
	_, err := Decompress(http.Header{"Content-Encoding": {"gzip"}}, bytes.Repeat(member, MaxBody>>20+1))
	assert.ErrorIs(t, err, ErrTooLarge)
	_, err = Decompress(http.Header{"Content-Encoding": {"gzip,gzip,gzip,gzip,gzip"}}, member)
	assert.ErrorContains(t, err, "limit of 4")

	assert.Less(t, len(sent{body: `[1e300,"@1"]`}.read(t, Dialect{}).Writes[0].Content), 40, "a number is not spelt out")
	long := sent{body: "@1" + strings.Repeat(" ", MaxContent)}.read(t, Dialect{}).Writes[0]
	assert.Empty(t, long.Content)
	assert.NotEmpty(t, long.Digest)
}

func TestTracers(t *testing.T) {
	fresh := NewTracer()
	assert.Regexp(t, `^dz[a-z0-9]{20}$`, fresh)
	assert.Equal(t, []string{one, two}, new(Dialect).Tracers([]byte("dz "+one+two+" dzUPPER111111111111111 dz1")))
	ours := Dialect{IsTracer: func(word string) bool { return word == fresh }}
	assert.Equal(t, []string{fresh}, ours.Tracers([]byte("%2dz"+fresh+one)))
}

func TestPutAddsAKeyThatReadFinds(t *testing.T) {
	const key = "0b7e9c1e-54f4-4b0c-9a55-0d6b8f0c2a11"
	orders := Key{Path: regexp.MustCompile(`^/orders/([^/]+)`)}
	for name, c := range map[string]struct {
		key     Key
		sent    sent
		refusal string
	}{
		"header":           {Key{Header: "X-Op"}, sent{body: "@1"}, ""},
		"nested JSON":      {Key{JSON: "$.meta.id"}, sent{body: `{"n":"@1"}`}, ""},
		"unlabelled form":  {Key{Form: "id"}, sent{body: "n=@1"}, ""},
		"multipart":        {Key{Form: "id"}, multipartOf("b", "n", "@1"), ""},
		"query":            {Key{Query: "id"}, sent{uri: "/?n=@1"}, ""},
		"end of the path":  {orders, sent{uri: "/orders", body: "@1"}, ""},
		"within the path":  {orders, sent{uri: "/orders/KEY/pay", body: "@1"}, ""},
		"already there":    {orders, sent{uri: "/orders/" + key + "/pay", body: "@1"}, ""},
		"no place in path": {orders, sent{uri: "/refunds", body: "@1"}, "put {{key}} in the path"},
		"broken JSON":      {Key{JSON: "id"}, sent{body: `{"n":@1}`}, "not JSON"},
		"JSON as a form":   {Key{Form: "id"}, sent{body: `{"n":"@1"}`}, "not a form"},
		"part is taken":    {Key{Form: "id"}, multipartOf("b", "id", "@1"), "put {{key}} in the part"},
	} {
		t.Run(name, func(t *testing.T) {
			target, header, body := c.sent.parts(t)
			body, err := c.key.Put(key, target, header, body)
			if c.refusal != "" {
				assert.ErrorContains(t, err, c.refusal)
				return
			}
			require.NoError(t, err)
			req, err := (&Dialect{Key: c.key}).Read(target, header, body)
			require.NoError(t, err)
			require.Len(t, req.Writes, 1)
			assert.Equal(t, key, req.Writes[0].Key)
		})
	}
}

// FuzzRead holds the reader to its one promise: whatever the body and the
// dialect, every tracer in the request is in some write.
func FuzzRead(f *testing.F) {
	for _, s := range []sent{
		{body: `{"ops":[{"id":"a","n":"@1"},{"id":1e9,"n":"@2"}],"ops":["@1"]}`},
		{uri: "n=@1", contentType: form, body: "ops=%5B%22@2%22%5D&id=k"},
		multipartOf("b", "ops", `[{"id":"k"}]`, "file", "\xff@1"),
		{body: "{\"n\":\"@1\"}\n[]\n"},
	} {
		f.Add(withTracers(s.uri), s.contentType, "", []byte(withTracers(s.body)), uint8(len(s.body)))
	}
	f.Add("", "", "gzip", compress(f, "gzip", []byte(one)), uint8(0))
	dialects := []Dialect{
		{},
		{Key: Key{JSON: "ops[0].id"}, Volatile: []string{"*.at", "ops.0"}},
		{Key: Key{Form: "id"}, Batch: Batch{Items: "ops", Key: "id"}, Volatile: []string{"n"}},
		{Key: Key{Query: "id"}, Batch: Batch{Items: "$"}},
	}
	f.Fuzz(func(t *testing.T, query, contentType, coding string, body []byte, choice uint8) {
		d := dialects[int(choice)%len(dialects)]
		target, header := &url.URL{Path: "/", RawQuery: query}, http.Header{"Content-Type": {contentType}, "Content-Encoding": {coding}}
		req, err := d.Read(target, header, body)
		if err != nil {
			return
		}
		again, err := d.Read(target, header, body)
		require.NoError(t, err)
		require.Equal(t, req.Writes, again.Writes)
		carried := map[string]bool{}
		for _, w := range req.Writes {
			carried[w.Tracer] = w.Digest != "" && len(w.Content) <= MaxContent
		}
		for _, tracer := range append(d.Tracers([]byte(query)), d.Tracers(req.body)...) {
			require.True(t, carried[tracer], tracer)
		}
	})
}
