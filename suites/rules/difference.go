package rules

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// Difference is one field whose value is not the same in two documents. A
// value is JSON, or empty where the field is missing.
type Difference struct {
	Path   string `json:"path"`
	Before string `json:"before"`
	After  string `json:"after"`
}

func (d Difference) String() string {
	switch {
	case d.After == "":
		return d.Path + " is missing"
	case d.Before == "":
		return d.Path + " is new"
	}
	return fmt.Sprintf("%s was %s and is now %s", d.Path, d.Before, d.After)
}

// Differences compares two bodies, decoded if they are JSON, less the fields at ignored paths.
func Differences(before, after string, ignored ...string) []Difference {
	decode := func(text string) (any, bool) {
		if tree, ok := dialect.ParseJSON([]byte(text)); ok {
			return dialect.Without(tree, ignored), true
		}
		text = strings.TrimSpace(text)
		return text, text != ""
	}
	var found []Difference
	a, hasA := decode(before)
	b, hasB := decode(after)
	compare(&found, nil, a, b, hasA, hasB)
	return found
}

func compare(found *[]Difference, path []string, a, b any, hasA, hasB bool) {
	objectA, isObjectA := a.(map[string]any)
	objectB, isObjectB := b.(map[string]any)
	listA, isListA := a.([]any)
	listB, isListB := b.([]any)
	switch {
	case isObjectA && isObjectB:
		names := maps.Clone(objectA)
		maps.Copy(names, objectB)
		for _, name := range slices.Sorted(maps.Keys(names)) {
			childA, hasA := objectA[name]
			childB, hasB := objectB[name]
			compare(found, append(path, name), childA, childB, hasA, hasB)
		}
	case isListA && isListB && len(listA) == len(listB):
		for i := range listA {
			compare(found, append(path, strconv.Itoa(i)), listA[i], listB[i], true, true)
		}
	default:
		d := Difference{Path: strings.Join(path, "."), Before: encode(a, hasA), After: encode(b, hasB)}
		if d.Before == d.After {
			return
		}
		if d.Path == "" {
			d.Path = "the body"
		}
		d.Before, d.After = showable(d.Path, d.Before), showable(d.Path, d.After)
		*found = append(*found, d)
	}
}

func encode(value any, present bool) string {
	if !present {
		return ""
	}
	text, _ := json.Marshal(value) // it came from JSON or YAML, so it encodes
	return string(text)
}

func showable(path, value string) string {
	if value != "" && dialect.Sensitive(path) {
		return dialect.Redacted
	}
	return clip(value)
}

// clip is generous, so that a secret is still whole when the report redacts it.
func clip(text string) string {
	const longest = 2000
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}

func describeChange(before, after string) string {
	if found := Differences(before, after); len(found) > 0 {
		return ": " + found[0].String()
	}
	return ""
}
