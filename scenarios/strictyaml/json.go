package strictyaml

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"
)

// jsonError says why bare, which parseJSON describes, is not JSON.
func (s source) jsonError(bare []byte) error {
	err := json.Unmarshal(bare, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at := s.atOffset(max(0, int(syntax.Offset)-1))
		if strings.HasSuffix(syntax.Error(), "exceeded max depth") {
			return at.Errorf("%w", errTooDeep)
		}
		return s.explain(at, syntax.Error())
	}
	return err
}

// parseJSON takes valid JSON: the text with spaces in place of its comments and trailing commas.
func (s source) parseJSON(bare []byte) (*yaml.Node, error) {
	r := jsonReader{source: s, at: s.atOffset(0)}
	return r.node(gjson.ParseBytes(bare), 1)
}

// jsonReader meets values in the order of the text, so it counts each line once.
type jsonReader struct {
	source
	offset int
	at     Position
}

func (r *jsonReader) node(value gjson.Result, depth int) (_ *yaml.Node, err error) {
	r.at, r.offset = r.at.after(r.text[r.offset:value.Index]), value.Index
	if depth > MaxDepth {
		return nil, r.at.Errorf("%w", errTooDeep)
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.at.Line, Column: r.at.Column}
	add := func(value gjson.Result) bool {
		var child *yaml.Node
		child, err = r.node(value, depth+1)
		node.Content = append(node.Content, child)
		return err == nil
	}
	switch {
	case value.IsObject():
		node.Kind = yaml.MappingNode
		value.ForEach(func(name, field gjson.Result) bool { return add(name) && add(field) })
	case value.IsArray():
		node.Kind = yaml.SequenceNode
		value.ForEach(func(_, item gjson.Result) bool { return add(item) })
	case value.Type == gjson.String:
		node.Tag, node.Value = "!!str", value.Str
	case value.Type == gjson.Number:
		node.Tag, node.Value = "!!float", value.Raw
	case value.IsBool():
		node.Tag, node.Value = "!!bool", value.Raw
	default:
		node.Tag, node.Value = "!!null", value.Raw
	}
	return node, err
}
