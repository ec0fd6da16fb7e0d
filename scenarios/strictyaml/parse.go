// Package strictyaml reads the YAML and JSON files that people write by hand.
// Nothing in a file is ignored or guessed at: each mistake is an error with its
// position and, for a misspelt word, the nearest valid one.
//
// Fields are named by their yaml tag. A type may also implement
// encoding.TextUnmarshaler (its short form), Chooser, Validator and AnyCase.
// A struct's field of type Position is told where the struct was written, and a
// yaml.Node gets a copy of what was written, without its aliases and comments.
package strictyaml

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/jsonc"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on one file.
const (
	MaxSize   = 1 << 20
	MaxDepth  = 64
	MaxValues = 500_000  // after aliases are expanded
	MaxText   = 16 << 20 // likewise
)

// Position is a place in a file. The zero Position is nowhere.
type Position struct {
	File         string
	Line, Column int
}

// Errorf returns an error that begins with the position.
func (p Position) Errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	switch {
	case p.Line > 0:
		return fmt.Errorf("%s:%d:%d: %w", p.File, p.Line, p.Column, err)
	case p.File != "":
		return fmt.Errorf("%s: %w", p.File, err)
	}
	return err
}

// DecodeFile reads the file at path into what into points at.
func DecodeFile(path string, into any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return err
	}
	return Decode(path, data, into)
}

// Decode reads data, which errors call name, into what into points at.
func Decode(name string, data []byte, into any) error {
	if len(data) > MaxSize {
		return Position{File: name}.Errorf("the file is larger than the limit of %d MiB", MaxSize>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return Position{File: name}.Errorf("%w", err)
	}
	text := lineEnds.Replace(string(data))
	d := &decoder{source: source{name, text, strings.Split(text, "\n")}}
	root, err := d.parse()
	if err != nil {
		return err
	}
	return d.value(root, reflect.ValueOf(into).Elem(), "the file")
}

var (
	lineEnds   = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	beginsJSON = regexp.MustCompile(`^[\s\[]*\{\s*"`)
)

// source is the text of a file, in UTF-8 and with LF.
type source struct {
	file, text string
	lines      []string
}

// line counts from 1, and is empty outside the text.
func (s source) line(n int) string {
	if n < 1 || n > len(s.lines) {
		return ""
	}
	return s.lines[n-1]
}

// parse tries JSON first. YAML reads most of it alike, but not its comments or all of its escapes.
func (s source) parse() (*yaml.Node, error) {
	if _, valid, err := transform.String(encoding.UTF8Validator, s.text); err != nil {
		return nil, s.atOffset(valid).Errorf("the file is not UTF-8 text; save it as UTF-8")
	}
	bare := jsonc.ToJSON([]byte(s.text))
	if json.Valid(bare) {
		return s.parseJSON(bare)
	}
	root, err := s.parseYAML()
	if err != nil && beginsJSON.Match(bare) {
		return nil, s.jsonError(bare)
	}
	return root, err
}

func (s source) position(node *yaml.Node) Position { return s.within(node.Line, node.Column) }

// within takes back the line end that the parser supposes after a last line that has none.
func (s source) within(line, column int) Position {
	if line > len(s.lines) {
		return s.atOffset(len(s.text))
	}
	return Position{File: s.file, Line: line, Column: column}
}

func (s source) atOffset(offset int) Position {
	return Position{File: s.file, Line: 1, Column: 1}.after(s.text[:offset])
}

// after is where text ends, if it begins at p.
func (p Position) after(text string) Position {
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		p.Line, p.Column, text = p.Line+strings.Count(text, "\n"), 1, text[last+1:]
	}
	p.Column += utf8.RuneCountInString(text)
	return p
}
