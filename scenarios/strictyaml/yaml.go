package strictyaml

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

var (
	// The parser refuses these with no position, or takes them for line breaks.
	unprintable = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x9f\x{2028}\x{2029}\x{fffe}\x{ffff}]`)
	// The parser knows only 1.1 by name. What 1.2 changed is how scalars are typed, which is not left to it.
	version12 = regexp.MustCompile(`^((?:(?:#.*)?\n)*%YAML 1\.)2`)

	depthLimit = yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthFunc(func(depth int, _ *yaml.DepthContext) error {
		if depth > MaxDepth {
			return errTooDeep
		}
		return nil
	})))
)

func (s source) parseYAML() (*yaml.Node, error) {
	if at := unprintable.FindStringIndex(s.text); at != nil {
		if s.text[at[0]] == 0 {
			return nil, s.atOffset(at[0]).Errorf("the file is not UTF-8 text; save it as UTF-8")
		}
		return nil, s.atOffset(at[0]).Errorf("there is an invisible character here; delete it, or write it as %+q", s.text[at[0]:at[1]])
	}
	loader, err := yaml.NewLoader(strings.NewReader(version12.ReplaceAllString(s.text, "${1}1")), depthLimit)
	if err != nil {
		return nil, err
	}
	for root := (&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}); ; {
		var document yaml.Node
		switch err := loader.Load(&document); {
		case errors.Is(err, io.EOF):
			return root, s.findSlip(root)
		case err != nil:
			return nil, s.syntaxError(err)
		case isNull(document.Content[0]):
		case !isNull(root):
			return nil, s.position(document.Content[0]).Errorf("a second document begins here; a file holds only one")
		default:
			root = document.Content[0]
		}
	}
}

func (s source) syntaxError(err error) error {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return Position{File: s.file}.Errorf("%w", err)
	}
	mark := syntax.Mark
	// A missing colon, quote or bracket is noticed only after the place that lacks it.
	atEnd := mark.Line > len(s.lines) || mark.Line == len(s.lines) && mark.Column > utf8.RuneCountInString(s.line(mark.Line))
	if syntax.ContextMark.Line > 0 && (atEnd || strings.Contains(syntax.Message, "expected ':'")) {
		mark = syntax.ContextMark
	}
	at := s.within(mark.Line, mark.Column)
	// A tab that follows unquoted text is reported where that text ends.
	for line := at.Line; line <= len(s.lines) && (line == at.Line || strings.Contains(syntax.Message, "tab character")); line++ {
		if indent := strings.IndexByte(s.line(line), '\t'); indent >= 0 && strings.Trim(s.line(line)[:indent], " ") == "" {
			return Position{File: s.file, Line: line, Column: indent + 1}.Errorf("the line is indented with a tab, and YAML takes only spaces")
		}
	}
	return s.explain(at, strings.TrimSpace(syntax.Message+" "+syntax.ContextMsg))
}
