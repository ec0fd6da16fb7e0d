package proxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Unquoted reads "200" as 200 in each attribute that takes a number. That is
// for files: the HTTP API refuses a quoted number, as Toxiproxy's does.
func (t Toxic) Unquoted() Toxic {
	t.Attributes = maps.Clone(t.Attributes)
	for name, value := range t.Attributes {
		_, attributes := newBehaviour(t.Type)
		if text, quoted := value.(string); quoted && text != "" && attributes != nil && recode(map[string]any{name: json.Number(text)}, attributes) == nil {
			t.Attributes[name] = json.Number(text)
		}
	}
	return t
}

// decodeAttributes fills the struct, and returns all its attributes, given or not.
func decodeAttributes(given map[string]any, into any) (map[string]any, error) {
	err := recode(given, into)
	var all map[string]any
	if err := recode(into, &all); err != nil {
		return nil, err
	}
	var wrongType *json.UnmarshalTypeError
	switch {
	case err == nil:
		return all, nil
	case errors.As(err, &wrongType):
		return nil, fmt.Errorf("attribute %s takes %s, not %s", wrongType.Field, wrongType.Type, wrongType.Value)
	}
	valid := slices.Sorted(maps.Keys(all))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.ContainsFunc(valid, func(known string) bool { return strings.EqualFold(known, name) }) {
			return nil, misspelt{fmt.Errorf("unknown attribute %q: it has %v", name, valid), "attribute", name, valid}
		}
	}
	return nil, err
}

func recode(from, to any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	return decoder.Decode(to)
}
