package certificate

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/fakeserver/redact"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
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
	var tree yaml.Node
	if err := strictyaml.DecodeFile(cfg.At.File, &tree); err != nil || tree.Kind != yaml.MappingNode {
		return "", err
	}
	eachLeaf(&tree, nil, func(path []string, leaf *yaml.Node) {
		if !isCredential(path) {
			secrets.AddCommand(leaf.Value)
			return
		}
		secrets.AddCredential(path[len(path)-1], leaf.Value)
		leaf.Value, leaf.Tag = dialect.Redacted, "!!str"
	})
	var texts []*string
	eachLeaf(&tree, nil, func(_ []string, leaf *yaml.Node) {
		if leaf.Tag == "!!str" {
			texts = append(texts, &leaf.Value)
		}
	})
	secrets.Redact(texts)
	text, err := yaml.Dump(&tree, yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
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

// eachLeaf visits each value that is a scalar and not null. path holds the names that lead to it.
func eachLeaf(node *yaml.Node, path []string, visit func(path []string, leaf *yaml.Node)) {
	switch {
	case node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			eachLeaf(pair[1], append(path, pair[0].Value), visit)
		}
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			eachLeaf(item, path, visit)
		}
	case node.Tag != "!!null":
		visit(path, node)
	}
}
