package dialect

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// MaxBody is the largest body that is read whole, before or after decompression.
const MaxBody = 64 << 20

// ErrTooLarge is the refusal of a body past MaxBody.
var ErrTooLarge = fmt.Errorf("body is larger than the limit of %d MiB", MaxBody>>20)

var indexInBrackets = regexp.MustCompile(`\[(\d+|\*)\]`)

// ReadBody reads r to its end, or refuses once it passes MaxBody.
func ReadBody(r io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r, MaxBody+1))
	if len(body) > MaxBody {
		return nil, ErrTooLarge
	}
	return body, err
}

// Decompress undoes the Content-Encoding that header declares.
func Decompress(header http.Header, body []byte) ([]byte, error) {
	const mostCodings = 4 // each may cost MaxBody of work
	codings := strings.Split(strings.Join(header.Values("Content-Encoding"), ","), ",")
	if len(codings) > mostCodings {
		return nil, fmt.Errorf("Content-Encoding lists more than the limit of %d codings", mostCodings)
	}
	for _, coding := range slices.Backward(codings) {
		coding = strings.ToLower(strings.TrimSpace(coding))
		if coding == "" || coding == "identity" || len(body) == 0 {
			continue
		}
		r, err := decompressor(coding, body)
		if err == nil {
			body, err = ReadBody(r)
			r.Close()
		}
		if err != nil {
			return nil, fmt.Errorf("undo Content-Encoding %s: %w", coding, err)
		}
	}
	return body, nil
}

func decompressor(coding string, body []byte) (io.ReadCloser, error) {
	source := bytes.NewReader(body)
	switch coding {
	case "gzip", "x-gzip":
		return gzip.NewReader(source)
	case "deflate":
		// RFC 9110 notes that some senders leave the zlib wrapper out.
		if r, err := zlib.NewReader(source); err == nil {
			return r, nil
		}
		return flate.NewReader(bytes.NewReader(body)), nil
	case "br":
		return io.NopCloser(brotli.NewReader(source)), nil
	case "zstd":
		r, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(MaxBody))
		if err != nil {
			return nil, err
		}
		return r.IOReadCloser(), nil
	}
	return nil, errors.New("only gzip, deflate, br and zstd are known")
}

// Data is a reply's body as JSON if it is a form, and otherwise as it came.
func Data(header http.Header, body []byte) string {
	if len(body) > 0 && !json.Valid(body) {
		if tree := decode(nil, header, body); tree != nil {
			return string(marshal(tree))
		}
	}
	return string(body)
}

// decode turns a body into a tree like JSON's, so that field order, spacing
// and multipart boundaries do not count as content. It is nil for an opaque body.
func decode(target *url.URL, header http.Header, body []byte) any {
	if len(body) == 0 {
		tree := fields(target.Query())
		// A credential changes when it is renewed, and is no part of the write.
		maps.DeleteFunc(tree, func(name string, _ any) bool { return Sensitive(name) })
		tree["$path"] = target.Path
		return tree
	}
	// JSON first, whatever the type says: fetch and urllib mislabel it by default.
	if tree, ok := ParseJSON(body); ok {
		return tree
	}
	mediaType, params, _ := mime.ParseMediaType(header.Get("Content-Type"))
	switch {
	case mediaType == "application/x-www-form-urlencoded":
		// Many encoders leave a semicolon bare, which ParseQuery refuses.
		if values, err := url.ParseQuery(strings.ReplaceAll(string(body), ";", "%3B")); err == nil {
			return fields(values)
		}
	case strings.HasPrefix(mediaType, "multipart/"):
		if values, err := parts(body, params["boundary"]); err == nil {
			return fields(values)
		}
	}
	return nil
}

// ParseJSON decodes one JSON value, or a list from one value a line.
func ParseJSON(text []byte) (any, bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var values []any
	for {
		var value any
		switch err := decoder.Decode(&value); {
		case err == nil:
			values = append(values, plainNumbers(value))
		case !errors.Is(err, io.EOF) || len(values) == 0:
			return nil, false
		case len(values) == 1:
			return values[0], true
		default:
			return values, true
		}
	}
}

// plainNumbers makes 14.0 equal 14 without rounding long integers.
func plainNumbers(value any) any {
	switch v := value.(type) {
	case json.Number:
		if f, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return json.Number(marshal(f))
		}
	case map[string]any:
		for name, child := range v {
			v[name] = plainNumbers(child)
		}
	case []any:
		for i, child := range v {
			v[i] = plainNumbers(child)
		}
	}
	return value
}

func parts(body []byte, boundary string) (url.Values, error) {
	values := url.Values{}
	reader := multipart.NewReader(bytes.NewReader(body), boundary)
	for {
		part, err := reader.NextPart()
		if errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		values.Add(part.FormName(), string(content))
	}
}

// fields decodes JSON held in a form field too, as GraphQL uploads send it.
func fields(values url.Values) map[string]any {
	tree := make(map[string]any, len(values))
	for name, texts := range values {
		list := make([]any, len(texts))
		for i, text := range texts {
			list[i] = text
			if !utf8.ValidString(text) {
				list[i] = strconv.QuoteToASCII(text)
			} else if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
				if value, ok := ParseJSON([]byte(text)); ok {
					list[i] = value
				}
			}
		}
		tree[name] = list
		if len(list) == 1 {
			tree[name] = list[0]
		}
	}
	return tree
}

// Without returns a copy of a decoded tree that lacks the fields at paths.
func Without(tree any, paths []string) any {
	for _, path := range paths {
		tree = without(without(tree, []string{path}), strings.Split(dotted(path), "."))
	}
	return tree
}

func without(tree any, path []string) any {
	prune := func(name string, child any) (any, bool) {
		if path[0] != "*" && path[0] != name {
			return child, true
		}
		if len(path) == 1 {
			return nil, false
		}
		return without(child, path[1:]), true
	}
	switch node := tree.(type) {
	case map[string]any:
		kept := make(map[string]any, len(node))
		for name, child := range node {
			if child, ok := prune(name, child); ok {
				kept[name] = child
			}
		}
		return kept
	case []any:
		kept := make([]any, len(node))
		for i, child := range node {
			kept[i], _ = prune(strconv.Itoa(i), child)
		}
		return kept
	}
	return tree
}

func marshal(tree any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(tree) // a decoded tree always encodes
	return bytes.TrimSpace(text.Bytes())
}
