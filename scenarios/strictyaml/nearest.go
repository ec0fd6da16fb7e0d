package strictyaml

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v4"
)

const longestWord = 100

// Nearest returns the valid word that is most like word, and whether it is
// near enough to be a slip of the fingers.
func Nearest(word string, valid []string) (nearest string, near bool) {
	word = strings.ToLower(word[:min(len(word), longestWord)])
	least := math.MaxInt
	for _, candidate := range valid {
		distance := levenshtein.ComputeDistance(word, strings.ToLower(candidate))
		if len(word) > 2 && strings.HasPrefix(candidate, word) {
			distance = min(distance, 2)
		}
		if distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest, least <= 2
}

// Unknown is the error for a word that is not among the valid ones. It suggests
// the nearest or, if none is near and they are few, lists them.
func Unknown(what, word string, valid []string) error {
	const longestList = 24
	switch nearest, near := Nearest(word, valid); {
	case len(valid) == 0:
		return fmt.Errorf("unknown %s: %.*q", what, longestWord, word)
	case near || len(valid) > longestList:
		return fmt.Errorf("unknown %s: %.*q; did you mean %q?", what, longestWord, word, nearest)
	}
	return fmt.Errorf("unknown %s: %.*q; the choices are %s", what, longestWord, word, strings.Join(valid, ", "))
}

// A misspelling is the error of a Validator that cannot import Unknown.
type misspelling interface {
	error
	Misspelt() (what, word string, valid []string)
}

// place gives a Validator's error the position of its node or, for a misspelling, of the word.
func (d *decoder) place(err error, node *yaml.Node) error {
	if wrong, ok := errors.AsType[misspelling](err); ok {
		what, word, valid := wrong.Misspelt()
		err, node = Unknown(what, word, valid), cmp.Or(find(node, word), node)
	}
	return d.position(node).Errorf("%w", err)
}

func find(node *yaml.Node, word string) *yaml.Node {
	if node.Kind == yaml.ScalarNode && node.Value == word {
		return node
	}
	for _, child := range node.Content {
		if found := find(child, word); found != nil {
			return found
		}
	}
	return nil
}
