package strictyaml

import (
	"encoding"
	"reflect"
)

// Schema describes, as a JSON Schema, what Decode accepts for a T. Editors use
// it for completion. A field's doc tag is its description.
func Schema[T any](title string) map[string]any {
	s := schemaWriter{definitions: map[string]any{}}
	root := s.object(reflect.TypeFor[T]())
	root["$schema"], root["title"], root["definitions"] = "http://json-schema.org/draft-07/schema#", title, s.definitions
	return root
}

type schemaWriter struct{ definitions map[string]any }

func (s schemaWriter) of(t reflect.Type) map[string]any {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	zero := reflect.New(t).Interface()
	if chooser, ok := zero.(Chooser); ok {
		return map[string]any{"enum": chooser.Choices()}
	}
	_, hasShortForm := zero.(encoding.TextUnmarshaler)
	text := map[string]any{"type": []string{"string", "number", "boolean"}}
	switch kind := t.Kind(); {
	case kind == reflect.Struct && len(fieldsOf(t)) > 0:
		name := t.String()
		if s.definitions[name] == nil {
			s.definitions[name] = true // a type may hold itself
			s.definitions[name] = s.object(t)
		}
		forms := []any{map[string]any{"$ref": "#/definitions/" + name}}
		if hasShortForm {
			forms = append(forms, text)
		}
		return map[string]any{"anyOf": forms}
	case hasShortForm, kind == reflect.String:
		return text
	case kind == reflect.Slice:
		return map[string]any{"anyOf": []any{map[string]any{"type": "array", "items": s.of(t.Elem())}, s.of(t.Elem())}}
	case kind == reflect.Map:
		return map[string]any{"type": []string{"object", "null"}, "propertyNames": s.of(t.Key()), "additionalProperties": s.of(t.Elem())}
	case kind == reflect.Interface:
		return map[string]any{}
	case kind == reflect.Bool:
		return map[string]any{"type": "boolean"}
	case kind == reflect.Float64:
		return map[string]any{"type": "number"}
	}
	return map[string]any{"type": "integer", "minimum": 0}
}

func (s schemaWriter) object(t reflect.Type) map[string]any {
	properties := map[string]any{}
	for name, field := range fieldsOf(t) {
		property := s.of(field.Type)
		if doc := field.Tag.Get("doc"); doc != "" {
			property["description"] = doc
		}
		properties[name] = property
	}
	return map[string]any{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
}
