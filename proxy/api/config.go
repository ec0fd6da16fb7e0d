package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// LoadConfig starts the proxies of a Toxiproxy config file: a JSON array, in
// which each proxy may also list its toxics. Errors give file:line:column, and
// nothing is started unless the whole file is valid.
func (s *Server) LoadConfig(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := readText(http.MaxBytesReader(nil, file, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fmt.Errorf("%s: the config is larger than the limit of %d MiB", path, maxBody>>20)
	} else if err != nil {
		return err
	}
	at := func(offset int, err error) error {
		before := text[:min(max(offset, 0), len(text))]
		column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
		return fmt.Errorf("%s:%d:%d: %w", path, bytes.Count(before, []byte("\n"))+1, column, err)
	}

	if _, valid, err := transform.Bytes(encoding.UTF8Validator, text); err != nil {
		return at(valid, errors.New("the config is not UTF-8"))
	}
	var items []json.RawMessage
	err = json.Unmarshal(text, &items)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return at(int(syntax.Offset)-1, err)
	} else if err != nil || items == nil {
		return at(0, errors.New("the config must be a JSON array of proxies"))
	}
	offsets := locate(text, items)
	specs := make([]proxySpec, len(items))
	names := map[string]bool{}
	for i, item := range items {
		if offset, err := parseProxy(item, &specs[i]); err != nil {
			return at(offsets[i]+offset, err)
		}
		if names[specs[i].Name] {
			return at(offsets[i], fmt.Errorf("a second proxy is named %q", specs[i].Name))
		}
		names[specs[i].Name] = true
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for i, spec := range specs {
		if _, err := s.put(spec); err != nil {
			return at(offsets[i], err)
		}
	}
	return nil
}

// parseProxy returns, with any error, its offset in the text.
func parseProxy(text []byte, spec *proxySpec) (int, error) {
	if err := decode(text, spec); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			field := cmp.Or(wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:], "a proxy")
			return int(wrong.Offset) - 1, fmt.Errorf("%s cannot be a JSON %s", field, wrong.Value)
		}
		// The decoder gives an unknown field's name, in quotes, but not its place.
		problem := strings.TrimPrefix(err.Error(), "json: ")
		return max(0, bytes.Index(text, []byte(strings.TrimPrefix(problem, "unknown field ")))), errors.New(problem)
	}
	err := spec.check("")
	if bad, ok := errors.AsType[*badToxic](err); ok {
		var raw struct{ Toxics []json.RawMessage }
		_ = json.Unmarshal(text, &raw) // it has just been decoded
		return locate(text, raw.Toxics)[bad.index], bad
	}
	if cause := errors.Unwrap(err); cause != nil {
		return 0, cause
	}
	return 0, err
}

// locate finds where each of an array's items starts in the text that holds it.
func locate(text []byte, items []json.RawMessage) []int {
	offsets, from := make([]int, len(items)), 0
	for i, item := range items {
		offsets[i] = from + bytes.Index(text[from:], item)
		from = offsets[i] + len(item)
	}
	return offsets
}
