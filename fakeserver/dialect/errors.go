package dialect

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

// Errors reads the error in a reply's body, for an API whose statuses do not
// tell: GraphQL, which answers 200 to everything, or one with two kinds of 409.
type Errors struct {
	JSON         string   `yaml:"json" doc:"Path of the error's code. A 2xx that has one is a rejection, unless a list here has the code."`
	Saved        []string `yaml:"saved" doc:"Codes that acknowledge the write."`
	Retry        []string `yaml:"retry" doc:"Codes that a client should retry."`
	Unauthorized []string `yaml:"unauthorized" doc:"Codes for an expired token."`
	Conflicted   []string `yaml:"conflicted" doc:"Codes for a write that contradicts a newer one."`
}

// Validate reports codes that cannot be found, or that have two meanings.
func (e Errors) Validate() error {
	if e.JSON == "" {
		return errors.New("errors needs json: the path of the error's code in a reply")
	}
	all := slices.Concat(e.Saved, e.Retry, e.Unauthorized, e.Conflicted)
	for i, code := range all {
		if slices.Contains(all[:i], code) {
			return fmt.Errorf("the code %s is listed twice", code)
		}
	}
	return nil
}

// in takes null, false and anything empty as the absence of an error.
func (e Errors) in(body []byte) (code string, found bool) {
	if e.JSON == "" {
		return "", false
	}
	value := Lookup(body, e.JSON)
	empty := value.Type == gjson.False || value.IsArray() && len(value.Array()) == 0 || value.IsObject() && len(value.Map()) == 0
	return value.String(), value.String() != "" && !empty
}

// mean is empty for a code that no list has.
func (e Errors) mean(code string) Meaning {
	switch {
	case slices.Contains(e.Saved, code):
		return Saved
	case slices.Contains(e.Retry, code):
		return Retry
	case slices.Contains(e.Unauthorized, code):
		return Unauthorized
	case slices.Contains(e.Conflicted, code):
		return Conflicted
	}
	return ""
}
