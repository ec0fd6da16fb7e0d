package server

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/deadzone/deadzone/reference/internal/canonical"
	"github.com/deadzone/deadzone/reference/internal/problem"
)

// maxNameLength keeps an entity and a field name within one PostgreSQL index entry.
const maxNameLength = 1024

// mutation is a write as the client asks for it.
type mutation struct {
	entity  string
	kind    string // "type" on the wire
	payload json.RawMessage
	fields  map[string]string // the payload's members, as canonical JSON
	base    *int64            // the version that the writer saw; nil for no check
	own     map[int64]bool    // later versions that are the writer's own
	content []byte            // digest of the whole request, if it has a natural key
}

func (m *mutation) creates() bool { return strings.HasSuffix(m.kind, ".created") }
func (m *mutation) deletes() bool { return strings.HasSuffix(m.kind, ".deleted") }

// recordID is the same whenever the same write arrives, so the database would
// refuse a second copy even if the table of keys were lost.
func (m *mutation) recordID(user, key string) string {
	if m.creates() {
		return deriveID("created", m.entity)
	}
	return deriveID("write", user, key)
}

func deriveID(parts ...string) string { return hex.EncodeToString(canonical.Hash(parts...)[:16]) }

// parseMutation reads a request body. If the URL names an entity, the body may
// leave it out.
func parseMutation(body []byte, urlEntity string) (*mutation, error) {
	// A map, because a struct would also take "Type" for "type".
	var members map[string]json.RawMessage
	if !utf8.Valid(body) {
		return nil, invalid("The body is not UTF-8.")
	}
	if err := json.Unmarshal(body, &members); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, invalid("The body is not JSON: %v, at byte %d.", syntax, syntax.Offset)
		}
		return nil, invalid("The body must be a JSON object.")
	}

	m := &mutation{entity: urlEntity, payload: members["payload"]}
	var fields map[string]json.RawMessage
	var own []int64
	for _, member := range []struct {
		name, want string
		into       any
	}{
		{"entity", "a string", &m.entity},
		{"type", "a string", &m.kind},
		{"payload", "an object", &fields},
		{"entityVersion", "a whole number", &m.base},
		{"ownVersions", "a list of whole numbers", &own},
	} {
		if raw, given := members[member.name]; given && json.Unmarshal(raw, member.into) != nil {
			return nil, invalid("%s must be %s.", member.name, member.want)
		}
	}
	switch {
	case m.entity == "" || !storable(m.entity):
		return nil, invalid("entity must be 1 to %d bytes of text, without NUL.", maxNameLength)
	case urlEntity != "" && m.entity != urlEntity:
		return nil, invalid("entity is not the one in the URL.")
	case m.kind == "" || !storable(m.kind):
		return nil, invalid("type must be 1 to %d bytes of text, without NUL.", maxNameLength)
	case fields == nil:
		return nil, invalid("payload must be an object.")
	case m.base != nil && *m.base < 0:
		return nil, invalid("entityVersion cannot be negative.")
	}

	m.own = make(map[int64]bool, len(own))
	for _, version := range own {
		m.own[version] = true
	}
	m.fields = make(map[string]string, len(fields))
	for name, raw := range fields {
		if !storable(name) {
			return nil, invalid("A field name in payload must be at most %d bytes, without NUL.", maxNameLength)
		}
		value, err := canonical.JSON(raw)
		if err != nil {
			return nil, invalid("payload.%s is %v.", name, err)
		}
		m.fields[name] = string(value)
	}
	if m.creates() {
		whole, err := canonical.JSON(body)
		if err != nil {
			return nil, invalid("The body is %v.", err)
		}
		m.content = canonical.Hash(whole)
	}
	return m, nil
}

// storable reports whether both databases can index name as text.
func storable(name string) bool {
	return len(name) <= maxNameLength && utf8.ValidString(name) && !strings.ContainsRune(name, 0)
}

func invalid(format string, args ...any) error {
	return problem.New(http.StatusUnprocessableEntity, "invalid", fmt.Sprintf(format, args...))
}
