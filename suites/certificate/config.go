package certificate

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/fakeserver/redact"
	"github.com/deadzone/deadzone/suites/config"
)

// PublicConfig is the file that cfg was read from, fit to show to anyone: without
// its credentials, and without its comments, which could hold anything.
func PublicConfig(cfg config.Config) (string, error) {
	return publicConfig(cfg, new(redact.Secrets))
}

// publicConfig leaves the credentials that it found in secrets.
func publicConfig(cfg config.Config, secrets *redact.Secrets) (string, error) {
	if cfg.At.File == "" {
		return "", nil
	}
	if info, err := os.Stat(cfg.At.File); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s: the config must be a regular file here, so that it can be recorded", cfg.At.File)
	}
	data, err := os.ReadFile(cfg.At.File)
	if err != nil {
		return "", err
	}
	// Read as UTF-8, a file in UTF-16 would show no credential to blank.
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return "", err
	}
	var tree any
	if err := yaml.UnmarshalWithOptions(data, &tree, yaml.UseOrderedMap()); err != nil || tree == nil {
		return "", err
	}
	tree = mapLeaves(tree, nil, func(path []string, value any) any {
		text := fmt.Sprint(value)
		if !isCredential(path) {
			secrets.AddCommand(text)
			return value
		}
		secrets.AddCredential(path[len(path)-1], text)
		return dialect.Redacted
	})
	tree = mapLeaves(tree, nil, func(_ []string, value any) any {
		if text, ok := value.(string); ok {
			secrets.Redact(&text)
			return text
		}
		return value
	})
	text, err := yaml.MarshalWithOptions(tree, yaml.IndentSequence(true))
	return string(text), err
}

// isCredential holds for every header of a user, whatever it is called, and for others by their name.
func isCredential(path []string) bool {
	if len(path) < 2 {
		return false
	}
	name := path[len(path)-1]
	if slices.Contains(path, "users") || slices.Contains(path, "rotated") {
		return !strings.EqualFold(name, "Content-Type") && !strings.EqualFold(name, "Accept")
	}
	return slices.Contains(path, "headers") && dialect.Sensitive(name)
}

// mapLeaves copies a YAML tree with each scalar changed. path holds the names that lead to it.
func mapLeaves(tree any, path []string, change func(path []string, value any) any) any {
	switch tree := tree.(type) {
	case yaml.MapSlice:
		changed := make(yaml.MapSlice, len(tree))
		for i, item := range tree {
			changed[i] = yaml.MapItem{Key: item.Key, Value: mapLeaves(item.Value, append(path, fmt.Sprint(item.Key)), change)}
		}
		return changed
	case []any:
		changed := make([]any, len(tree))
		for i, item := range tree {
			changed[i] = mapLeaves(item, path, change)
		}
		return changed
	}
	return change(path, tree)
}
