package dialect

import (
	"maps"
	"regexp"
	"strings"
)

// Placeholder matches a {{name}} in a template; its group is the name.
var Placeholder = regexp.MustCompile(`\{\{\s*([A-Za-z][\w.$\[\]-]*)\s*\}\}`)

// Fill replaces each {{name}} in text with its value.
func Fill(text string, value func(name string) string) string {
	return Placeholder.ReplaceAllStringFunc(text, func(match string) string {
		return value(strings.TrimSpace(match[2 : len(match)-2]))
	})
}

// Answer fills in a reply to the request. {{items}} is item, filled in for each
// write; elsewhere, {{key}}, {{item.PATH}} and {{receipt}} are the first write's.
func (r Request) Answer(reply Wording, item string, receipts []string) Wording {
	var whole []byte
	items := make([]string, len(r.Writes))
	values := func(i int) func(string) string {
		return func(name string) string {
			switch source, path, _ := strings.Cut(name, "."); {
			case source == "item" && i < len(r.items):
				return inJSON(Lookup([]byte(r.items[i]), path).String())
			case source == "item", source == "request":
				if whole == nil {
					whole = marshal(r.tree)
				}
				return inJSON(Lookup(whole, path).String())
			case name == "items":
				return strings.Join(items, ",")
			case name == "key" && i < len(r.Writes):
				return inJSON(r.Writes[i].Key)
			case name == "receipt" && i < len(receipts):
				return receipts[i]
			}
			return ""
		}
	}
	for i := range items {
		items[i] = Fill(item, values(i))
	}
	reply.Body, reply.Headers = Fill(reply.Body, values(0)), maps.Clone(reply.Headers)
	for name, text := range reply.Headers {
		reply.Headers[name] = Fill(text, values(0))
	}
	return reply
}

// inJSON escapes text to stand between the quotes of a JSON string.
func inJSON(text string) string {
	quoted := marshal(text)
	return string(quoted[1 : len(quoted)-1])
}
