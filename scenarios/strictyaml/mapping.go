package strictyaml

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
)

func (d *decoder) mapping(node *yaml.Node, v reflect.Value, what string) error {
	entries, err := d.entries(node, what)
	if err != nil {
		return err
	}
	if v.Kind() == reflect.Map {
		return d.dictionary(entries, v)
	}
	fields := fieldsOf(v.Type())
	_, anyCase := v.Addr().Interface().(AnyCase)
	given := map[string]bool{}
	for _, e := range entries {
		name := e.key.Value
		if anyCase {
			name = strings.ToLower(name)
		}
		field, known := fields[name]
		switch {
		case !known:
			return d.position(e.key).Errorf("%w", Unknown("field of "+what, e.key.Value, slices.Sorted(maps.Keys(fields))))
		case given[name]:
			return d.position(e.key).Errorf("%s is given twice", name)
		}
		given[name] = true
		if err := d.value(e.value, v.FieldByIndex(field.Index), name); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) dictionary(entries []entry, v reflect.Value) error {
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range entries {
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if err := setScalar(d.position(e.key), e.key.Value, key, "this name"); err != nil {
			return err
		}
		if err := d.value(e.value, value, e.safeName()); err != nil {
			return err
		}
		v.SetMapIndex(key, value)
	}
	return nil
}

var fieldCache sync.Map

// fieldsOf lists a struct's fields by their names in YAML, with those of inline structs.
func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.(map[string]reflect.StructField)
	}
	fields := map[string]reflect.StructField{}
	for field := range t.Fields() {
		switch name, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); {
		case option == "inline":
			for name, inner := range fieldsOf(field.Type) {
				inner.Index = slices.Concat(field.Index, inner.Index)
				fields[name] = inner
			}
		case name != "" && name != "-":
			fields[name] = field
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

type entry struct{ key, value *yaml.Node }

// safeName stops at a space: with its colon forgotten, a header's name holds its value, which may be a credential.
func (e entry) safeName() string {
	name, _, _ := strings.Cut(e.key.Value, " ")
	return cmp.Or(name, `""`)
}

// entries lists a mapping's own entries, then those that it merges with << and does not override.
func (d *decoder) entries(node *yaml.Node, what string) ([]entry, error) {
	if node.Kind != yaml.MappingNode {
		return nil, d.position(node).Errorf("%s takes fields, written as name: value", what)
	}
	var all []entry
	var merged []*yaml.Node
	taken := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		e := entry{cmp.Or(pair[0].Alias, pair[0]), pair[1]}
		d.expanded += len(e.key.Value)
		switch merges := e.key.ShortTag() == "!!merge"; {
		case e.key.Kind != yaml.ScalarNode:
			return nil, d.position(pair[0]).Errorf("a field's name is plain text; quote a value that begins with {{")
		case isNull(e.key) && e.key.Value == "":
			return nil, d.position(pair[0]).Errorf("a name is missing before this colon")
		case merges && merged != nil:
			return nil, d.position(pair[0]).Errorf("<< is given twice; merge several with <<: [*first, *second]")
		case merges && e.value.Kind == yaml.SequenceNode:
			merged = e.value.Content
		case merges:
			merged = []*yaml.Node{e.value}
		case taken[e.key.Value] != nil:
			return nil, d.position(pair[0]).Errorf("%s is given twice, first on line %d", e.safeName(), taken[e.key.Value].Line)
		default:
			taken[e.key.Value] = e.key
			all = append(all, e)
		}
	}
	for _, source := range merged {
		source, err := d.enter(source)
		if err != nil {
			return nil, err
		}
		inherited, err := d.entries(source, "<<")
		if err != nil {
			return nil, err
		}
		d.depth--
		d.values += len(inherited) // even those that are overridden
		for _, e := range inherited {
			if taken[e.key.Value] == nil {
				taken[e.key.Value] = e.key
				all = append(all, e)
			}
		}
	}
	return all, nil
}
