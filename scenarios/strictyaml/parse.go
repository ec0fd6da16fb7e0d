// Package strictyaml reads the YAML files that people write by hand. Nothing in
// a file is ignored or guessed at: each mistake is an error with its position
// and, for a misspelt word, the nearest valid one.
//
// Fields are named by their yaml tag. A type may also implement
// encoding.TextUnmarshaler (its short form), Chooser and Validator, and a
// struct's field of type Position is told where the struct was written.
package strictyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on one file.
const (
	MaxSize    = 1 << 20
	MaxDepth   = 64
	MaxValues  = 500_000  // after aliases are expanded
	MaxText    = 16 << 20 // likewise
	MaxFields  = 2000     // of one mapping that is not in braces
	MaxNames   = 512      // bytes of the names that lead to one value
	MaxEmpties = 2000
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

// DecodeFile reads the file at path into the struct that into points at.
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

// Decode reads data, which errors call name, into the struct that into points at.
func Decode(name string, data []byte, into any) error {
	d := &decoder{file: name}
	root, err := d.parse(data)
	if err != nil {
		return err
	}
	return d.value(root, reflect.ValueOf(into).Elem(), "the file")
}

func (d *decoder) parse(data []byte) (ast.Node, error) {
	whole := Position{File: d.file}
	if len(data) > MaxSize {
		return nil, whole.Errorf("the file is larger than the limit of %d MB", MaxSize>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, whole.Errorf("the file is not UTF-8 text; save it as UTF-8")
	}
	text := bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	tokens := lexer.Tokenize(string(text))
	if err := d.checkShape(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return nil, explain(d.at(syntax.GetToken()), syntax.GetMessage(), string(text))
	} else if err != nil {
		return nil, whole.Errorf("%w", err)
	}
	var root ast.Node
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			return nil, d.position(doc.Body).Errorf("a second document begins here; a file holds only one")
		}
		root = doc.Body
	}
	if root == nil {
		return ast.Null(&token.Token{}), nil
	}
	d.anchors = map[string][]*ast.AnchorNode{}
	for _, node := range ast.Filter(ast.AnchorType, root) {
		anchor := node.(*ast.AnchorNode)
		d.anchors[anchor.Name.String()] = append(d.anchors[anchor.Name.String()], anchor)
	}
	return root, nil
}

// explain adds to a syntax error the cause that cannot be seen in an editor, or is not YAML at all.
func explain(at Position, message, text string) error {
	lines := strings.Split(text, "\n")
	line := lines[max(0, min(at.Line, len(lines))-1)]
	switch {
	case strings.HasPrefix(line, "```"):
		message = "this line is a Markdown code fence; remove it"
	case strings.ContainsRune(line, '\u00a0'):
		message += "; the line has a no-break space, so retype its spaces"
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		message = "the line is indented with a tab, and YAML takes only spaces"
	}
	return at.Errorf("%s", message)
}

func (d *decoder) position(node ast.Node) Position {
	// A block mapping's own token is its first colon; people look for its first word.
	if mapping, ok := node.(*ast.MappingNode); ok && !mapping.IsFlowStyle && len(mapping.Values) > 0 {
		node = mapping.Values[0].Key
	}
	return d.at(node.GetToken())
}

func (d *decoder) at(t *token.Token) Position {
	if t == nil || t.Position == nil {
		return Position{File: d.file}
	}
	return Position{File: d.file, Line: t.Position.Line, Column: t.Position.Column}
}
