package config

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
)

// Fill replaces each {{name}} in text with its value.
func Fill(text string, value func(name string) string) string { return dialect.Fill(text, value) }

// Sample is a reply's template as JSON that shows its shape: it has one item,
// and each placeholder but {{receipt}} is 0.
func Sample(body, item string) string {
	return Fill(body, func(name string) string {
		if name == "items" {
			return Sample(item, "")
		}
		return cmp.Or(map[string]string{"receipt": "{{receipt}}"}[name], "0")
	})
}

func placeholders(texts ...string) (names []string) {
	for _, match := range dialect.Placeholder.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		names = append(names, match[1])
	}
	return names
}

// checkPlaceholders takes a valid name that ends in a dot as a prefix.
func checkPlaceholders(valid []string, texts ...string) error {
	for _, name := range placeholders(texts...) {
		if !slices.ContainsFunc(valid, func(v string) bool { return v == name || strings.HasSuffix(v, ".") && strings.HasPrefix(name, v) }) {
			return strictyaml.Unknown("placeholder", name, valid)
		}
	}
	return nil
}

func checkPath(path string) error {
	if !strings.HasPrefix(path, "/") {
		return errors.New("a path must begin with /, and have no scheme or host")
	}
	return nil
}

// Request is a template for one of a server's operations.
type Request struct {
	Method  string  `yaml:"method" doc:"HTTP method. The default is POST."`
	Path    string  `yaml:"path" doc:"Path and query."`
	Headers Headers `yaml:"headers" doc:"Request headers."`
	Body    string  `yaml:"body" doc:"Request body. Here, in the path and in headers: {{tracer}}, {{entity}}, {{key}}, {{version}}, and {{payload}}, a JSON object that holds the tracer."`
}

func (r Request) texts() []string {
	return append(slices.Collect(maps.Values(r.Headers)), r.Path, r.Body)
}

// Uses reports whether the template holds the placeholder.
func (r Request) Uses(name string) bool { return slices.Contains(placeholders(r.texts()...), name) }

// Validate reports a template that could not make a traceable write.
func (r Request) Validate() error {
	if err := cmp.Or(checkPath(r.Path), checkPlaceholders([]string{"tracer", "entity", "key", "version", "payload"}, r.texts()...)); err != nil {
		return err
	}
	if names := placeholders(r.Path, r.Body); !slices.Contains(names, "tracer") && !slices.Contains(names, "payload") {
		return errors.New("the request needs {{tracer}} in its body or path, so that its effect can be found")
	}
	return nil
}

// StandIn is the success reply of the stand-in, which takes any request that
// carries a tracer and applies each key once.
type StandIn struct {
	dialect.Wording `yaml:",inline"`
	Item            string `yaml:"item" doc:"For a batch: the reply to one item. The body holds them, joined by commas, as {{items}}."`
}

// Validate reports a placeholder that the stand-in does not know.
func (s StandIn) Validate() error {
	return cmp.Or(s.Wording.Validate(), checkAnswer(s.Wording, s.Item, "item", "receipt"))
}

// checkAnswer checks a template for dialect.Request.Answer. itemSetting is what the config calls item.
func checkAnswer(reply dialect.Wording, item, itemSetting string, also ...string) error {
	if slices.Contains(placeholders(reply.Body), "items") != (item != "") {
		return errors.New(itemSetting + " and {{items}} go together: the body holds the reply to each item as {{items}}")
	}
	valid := append([]string{"key", "request.", "item."}, also...)
	return cmp.Or(
		checkPlaceholders(valid, append(slices.Collect(maps.Values(reply.Headers)), item)...),
		checkPlaceholders(append(valid, "items"), reply.Body))
}
