package strictyaml

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v4"
)

// Chooser is a string type with a fixed set of values.
type Chooser interface{ Choices() []string }

// Validator checks a value once it has been read. Its error gets the value's position.
type Validator interface{ Validate() error }

// AnyCase marks a struct whose fields may be named in any case, as encoding/json allows.
type AnyCase interface{ FieldsInAnyCase() }

type decoder struct {
	source
	depth, values, expanded int
}

// value reads node into v; what is the name that errors give it.
func (d *decoder) value(node *yaml.Node, v reflect.Value, what string) error {
	node, err := d.enter(node)
	if err != nil {
		return err
	}
	defer func() { d.depth-- }()

	if v.Kind() == reflect.Pointer {
		if isNull(node) && v.Type().Elem().Kind() == reflect.Struct {
			return nil
		}
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	if err := d.fill(node, v, what); err != nil {
		return err
	}
	if v.Kind() == reflect.Struct {
		for field, value := range v.Fields() {
			if field.Type == reflect.TypeFor[Position]() {
				value.Set(reflect.ValueOf(d.position(node)))
			}
		}
	}
	if validator, ok := v.Addr().Interface().(Validator); ok && !isNull(node) {
		if err := validator.Validate(); err != nil {
			return d.place(err, node)
		}
	}
	return nil
}

// enter follows an alias to its value, and charges that to the limits.
func (d *decoder) enter(node *yaml.Node) (*yaml.Node, error) {
	at := d.position(node)
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	d.depth, d.values, d.expanded = d.depth+1, d.values+1, d.expanded+len(node.Value)
	switch {
	case d.depth > MaxDepth:
		return nil, at.Errorf("%w", errTooDeep)
	case d.values > MaxValues:
		return nil, at.Errorf("with aliases expanded, there are more than the limit of %d values", MaxValues)
	case d.expanded > MaxText:
		return nil, at.Errorf("aliases expand to more than the limit of %d MiB of text", MaxText>>20)
	}
	return node, nil
}

var errTooDeep = fmt.Errorf("nested deeper than the limit of %d", MaxDepth)

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

func (d *decoder) fill(node *yaml.Node, v reflect.Value, what string) error {
	at := d.position(node)
	text, isScalar := node.Value, node.Kind == yaml.ScalarNode
	short, hasShortForm := v.Addr().Interface().(encoding.TextUnmarshaler)
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[yaml.Node]():
		return d.copy(node, v.Addr().Interface().(*yaml.Node), what)
	case kind == reflect.Interface && isNull(node) && text == "":
		return at.Errorf("%s has no value; write null if that is meant", what)
	case isNull(node) && slices.Contains([]reflect.Kind{reflect.Struct, reflect.Map, reflect.Slice, reflect.Interface}, kind):
		return nil
	case isNull(node):
		return at.Errorf("%s has no value", what)
	case isScalar && hasShortForm:
		if err := short.UnmarshalText([]byte(text)); err != nil {
			return at.Errorf("%w", err)
		}
		return nil
	case kind == reflect.Interface:
		return d.anything(node, v, what)
	case kind == reflect.Slice:
		return d.list(node, v, what)
	case kind == reflect.Struct, kind == reflect.Map:
		return d.mapping(node, v, what)
	case !isScalar:
		return at.Errorf("%s takes a single value; quote it if it is text that begins with { or [", what)
	}
	return setScalar(at, text, v, what)
}

func (d *decoder) anything(node *yaml.Node, v reflect.Value, what string) error {
	var holder reflect.Value
	switch node.Kind {
	case yaml.SequenceNode:
		holder = reflect.ValueOf(&[]any{}).Elem()
	case yaml.MappingNode:
		holder = reflect.ValueOf(&map[string]any{}).Elem()
	default:
		value, err := freeScalar(node, what)
		if err != nil {
			return d.position(node).Errorf("%w", err)
		}
		v.Set(reflect.ValueOf(value))
		return nil
	}
	err := d.fill(node, holder, what)
	v.Set(holder)
	return err
}

// list takes a single value as a list of one.
func (d *decoder) list(node *yaml.Node, v reflect.Value, what string) error {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if isNull(item) && v.Type().Elem().Kind() != reflect.Interface {
			return d.position(item).Errorf("an item of %s is empty", what)
		}
		if err := d.value(item, v.Index(i), what); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) copy(node, into *yaml.Node, what string) error {
	*into = yaml.Node{Kind: node.Kind, Value: node.Value}
	if tag := node.ShortTag(); tag == "!!str" || tag == "!!null" {
		into.Tag = tag // other scalars show their type as they stand
	}
	children := node.Content
	if node.Kind == yaml.MappingNode {
		entries, err := d.entries(node, what)
		if err != nil {
			return err
		}
		children = nil
		for _, e := range entries {
			children = append(children, e.key, e.value)
		}
	}
	for _, child := range children {
		copied := new(yaml.Node)
		if err := d.value(child, reflect.ValueOf(copied).Elem(), what); err != nil {
			return err
		}
		into.Content = append(into.Content, copied)
	}
	return nil
}
