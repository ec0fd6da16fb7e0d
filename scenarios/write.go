package scenarios

import (
	"encoding"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/deadzone/deadzone/fakeserver"
)

// Marshal writes the scenario as the catalog is written: a step to a line, short
// forms where there are any, and nothing that is unset. Parse reads it back.
func (s *Scenario) Marshal() []byte {
	var out strings.Builder
	for _, e := range entries(reflect.ValueOf(*s)) {
		switch e.key {
		case "steps":
			writeSteps(&out, "", s.Steps)
		case "expect":
			for i, want := range entries(e.value) {
				if i == 0 {
					out.WriteString("expect:\n")
				}
				fmt.Fprintf(&out, "  %s\n", want)
			}
		case "about":
			fmt.Fprintf(&out, "about: %s\n", quoteUnless(plainSentence, s.About))
		default:
			fmt.Fprintln(&out, e)
		}
	}
	return []byte(out.String())
}

func writeSteps(out *strings.Builder, indent string, steps []Step) {
	fmt.Fprintf(out, "%ssteps:\n", indent)
	for _, step := range steps {
		for _, e := range entries(reflect.ValueOf(step)) {
			switch {
			case step.Repeat != nil:
				fmt.Fprintf(out, "%s  - repeat:\n%[1]s      times: %d\n", indent, step.Repeat.Times)
				writeSteps(out, indent+"      ", step.Repeat.Steps)
			case e.value.Kind() == reflect.Bool:
				fmt.Fprintf(out, "%s  - %s\n", indent, e.key)
			default:
				fmt.Fprintf(out, "%s  - %s\n", indent, e)
			}
		}
	}
}

type entry struct {
	key   string
	value reflect.Value
}

func (e entry) String() string { return quoteUnless(plainWord, e.key) + ": " + flow(e.value) }

// entries lists a struct's fields that are set, or all of a map in order.
func entries(v reflect.Value) (list []entry) {
	if v.Kind() == reflect.Map {
		for key, value := range v.Seq2() {
			list = append(list, entry{key.String(), value})
		}
		slices.SortFunc(list, func(a, b entry) int { return strings.Compare(a.key, b.key) })
		return list
	}
	for field, value := range v.Fields() {
		switch key := field.Tag.Get("yaml"); {
		case key == ",inline":
			list = append(list, entries(value)...)
		case key != "" && key != "-" && !value.IsZero():
			list = append(list, entry{key, value})
		}
	}
	return list
}

// flow writes a value on one line.
func flow(v reflect.Value) string {
	if v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		if v.IsNil() {
			return "null"
		}
		return flow(v.Elem())
	}
	if duration, ok := v.Interface().(fakeserver.Duration); ok {
		text, _ := duration.MarshalText() // it cannot fail
		return strings.ReplaceAll(string(text), "µ", "u")
	}
	var parts []string
	switch v.Kind() {
	case reflect.String:
		return quoteUnless(plainWord, v.String())
	case reflect.Slice:
		for _, item := range v.Seq2() {
			parts = append(parts, flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case reflect.Struct, reflect.Map:
		list := entries(v)
		if len(list) == 1 && isShortForm(v, list[0].value) {
			return flow(list[0].value)
		}
		for _, e := range list {
			parts = append(parts, e.String())
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return fmt.Sprint(v.Interface())
}

// isShortForm reports whether the one field that is set reads back as the whole value.
func isShortForm(whole, field reflect.Value) bool {
	read := reflect.New(whole.Type())
	short, ok := read.Interface().(encoding.TextUnmarshaler)
	return ok && field.Kind() == reflect.String && short.UnmarshalText([]byte(field.String())) == nil &&
		reflect.DeepEqual(read.Elem().Interface(), whole.Interface())
}

var (
	plainWord     = regexp.MustCompile(`^[A-Za-z/][\w/.#-]*$`)
	plainSentence = regexp.MustCompile(`^[A-Za-z][\w ,;'()-]*[\w.]$`)
	yamlKeyword   = regexp.MustCompile(`(?i)^(true|false|null)$`)
)

func quoteUnless(plain *regexp.Regexp, text string) string {
	if plain.MatchString(text) && !yamlKeyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
