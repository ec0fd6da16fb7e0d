package strictyaml

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A slip is a way of typing that YAML does not read as it looks.
type slip struct {
	pattern *regexp.Regexp
	advice  string
}

const (
	oddSpace       = `[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}\x{feff}]`
	curlyQuote     = `[“”„‘’]`
	retypeSpaces   = "the line has a no-break or invisible space, so retype its spaces"
	retypeQuotes   = "curly quotes do not quote, so retype them as straight ones"
	commentsInYAML = "a comment begins with #, unless the whole file is JSON"
)

// lineSlips are the likely causes of a syntax error, told by its line.
var lineSlips = []slip{
	{regexp.MustCompile("^```"), "this line is a Markdown code fence; remove it"},
	{regexp.MustCompile(oddSpace), retypeSpaces},
	{regexp.MustCompile(`(^|[:,\[{-])\s*` + curlyQuote), retypeQuotes},
	{regexp.MustCompile(`^\s*(//|/\*)`), commentsInYAML},
	{regexp.MustCompile(`"[^"]*\\[^"\\/nrtu]`), `in double quotes, write each backslash as \\`},
}

// explain adds to a syntax error a cause that is hard to see, or is not YAML at all.
func (s source) explain(at Position, message string) error {
	// A line that is no field runs on into the next, where the parser then stops.
	if before := s.line(at.Line - 1); strings.HasPrefix(message, "mapping values") && !strings.Contains(before, ": ") && diagnose(lineSlips, before) != "" {
		at.Line, at.Column = at.Line-1, 1
	}
	if advice := diagnose(lineSlips, s.line(at.Line)); advice != "" {
		return at.Errorf("%s (%s)", advice, message)
	}
	return at.Errorf("%s", message)
}

// plainSlips are valid as unquoted text, but seldom meant as text.
var plainSlips = []slip{
	{regexp.MustCompile(`(^|:|^-)` + oddSpace + `|` + oddSpace + `$`), retypeSpaces},
	{regexp.MustCompile(`^` + curlyQuote), retypeQuotes},
	{regexp.MustCompile(`(^|\s)(//\s|/\*\s.*\*/)|\s//$`), commentsInYAML},
}

// findSlip refuses what would be read, in silence, as something other than it looks.
func (s source) findSlip(node *yaml.Node) error {
	at := s.position(node)
	if node.Style&yaml.TaggedStyle != 0 && (node.Tag != "!!str" || node.Kind != yaml.ScalarNode) {
		return at.Errorf("the tag %.40s has no meaning here; quote the text if it is text", node.Tag)
	}
	if isPlain(node) && strings.ContainsFunc(node.Value, func(r rune) bool { return r == '/' || r > '~' }) {
		if advice := diagnose(plainSlips, node.Value); advice != "" {
			return at.Errorf("%s; or put the text in quotes if it is meant as it stands", advice)
		}
	}
	inBrackets := node.Style&yaml.FlowStyle != 0
	for i, child := range node.Content {
		head, _, hasDash := strings.Cut(child.Value, " - ")
		switch {
		case !isPlain(child):
		case node.Kind == yaml.SequenceNode && !inBrackets && hasDash && strings.HasSuffix(strings.TrimSpace(s.line(child.Line)), head):
			return s.position(child).Errorf("the next item is indented further than this one, so it would be read as part of it")
		case node.Kind == yaml.MappingNode && i%2 == 0 && strings.Contains(child.Value, ":") && isPlain(node.Content[i+1]) && node.Content[i+1].Value == "":
			return s.position(child).Errorf("put a space after the colon, between a name and its value")
		}
		if err := s.findSlip(child); err != nil {
			return err
		}
	}
	return nil
}

func isPlain(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Style == 0 }

func diagnose(slips []slip, text string) (advice string) {
	for _, s := range slips {
		if s.pattern.MatchString(text) {
			return s.advice
		}
	}
	return ""
}
