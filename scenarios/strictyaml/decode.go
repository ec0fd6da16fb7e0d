package strictyaml

import (
	"encoding"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/goccy/go-yaml/ast"
)

// Chooser is a string type with a fixed set of values.
type Chooser interface{ Choices() []string }

// Validator checks a value once it has been read. Its error gets the value's position.
type Validator interface{ Validate() error }

type decoder struct {
	file                string
	anchors             map[string][]*ast.AnchorNode
	depth, values, text int
}

// value reads node into v; what is the name that errors give it.
func (d *decoder) value(node ast.Node, v reflect.Value, what string) error {
	node, err := d.enter(node)
	if err != nil {
		return err
	}
	defer func() { d.depth-- }()

	isNull := node.Type() == ast.NullType
	if v.Kind() == reflect.Pointer {
		if isNull && v.Type().Elem().Kind() == reflect.Struct {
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
	if validator, ok := v.Addr().Interface().(Validator); ok && !isNull {
		if err := validator.Validate(); err != nil {
			return d.position(node).Errorf("%w", err)
		}
	}
	return nil
}

// enter follows anchors and aliases to a value, and charges it to the limits.
func (d *decoder) enter(node ast.Node) (ast.Node, error) {
	d.depth++
	for {
		if d.values++; d.values > MaxValues {
			return nil, d.position(node).Errorf("aliases expand to more than the limit of %d values", MaxValues)
		}
		if d.depth > MaxDepth {
			return nil, d.position(node).Errorf("nested deeper than the limit of %d", MaxDepth)
		}
		switch n := node.(type) {
		case *ast.AnchorNode:
			node = n.Value
		case *ast.TagNode:
			if n.Start.Value != "!!str" {
				return nil, d.position(n).Errorf("the tag %s has no meaning here; quote the text if it is text", n.Start.Value)
			}
			node = n.Value
		case *ast.AliasNode:
			name := n.Value.String()
			before, _ := slices.BinarySearchFunc(d.anchors[name], n.Start.Position.Offset, func(anchor *ast.AnchorNode, offset int) int {
				return anchor.Start.Position.Offset - offset
			})
			if before == 0 {
				return nil, d.position(n).Errorf("no anchor &%s comes before this alias", name)
			}
			node = d.anchors[name][before-1]
		default:
			text, _ := scalarText(node)
			if d.text += len(text); d.text > MaxText {
				return nil, d.position(node).Errorf("aliases expand to more than the limit of %d MB of text", MaxText>>20)
			}
			return node, nil
		}
	}
}

func (d *decoder) fill(node ast.Node, v reflect.Value, what string) error {
	at := d.position(node)
	text, isScalar := scalarText(node)
	short, hasShortForm := v.Addr().Interface().(encoding.TextUnmarshaler)
	switch kind := v.Kind(); {
	case node.Type() == ast.NullType && slices.Contains([]reflect.Kind{reflect.Struct, reflect.Map, reflect.Slice, reflect.Interface}, kind):
		return nil
	case node.Type() == ast.NullType:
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

// scalarText is a scalar as it was typed, so that 007 or 1.10 read as text stay whole.
func scalarText(node ast.Node) (string, bool) {
	switch n := node.(type) {
	case *ast.LiteralNode:
		return n.Value.Value, true
	case ast.ScalarNode:
		return n.GetToken().Value, true
	}
	return "", false
}

func setScalar(at Position, text string, v reflect.Value, what string) error {
	switch v.Kind() {
	case reflect.String:
		if chooser, ok := v.Interface().(Chooser); ok && !slices.Contains(chooser.Choices(), text) {
			return at.Errorf("%w", Unknown("value of "+what, text, chooser.Choices()))
		}
		v.SetString(text)
	case reflect.Bool:
		truth, known := map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}[strings.ToLower(text)]
		if !known {
			return at.Errorf("%s is true or false, not %q", what, text)
		}
		v.SetBool(truth)
	case reflect.Float64:
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsInf(number, 0) || math.IsNaN(number) {
			return at.Errorf("%s is a number such as 0.5, not %q", what, text)
		}
		v.SetFloat(number)
	default:
		number, err := strconv.ParseUint(strings.ReplaceAll(text, "_", ""), 10, 31)
		if err != nil {
			return at.Errorf("%s is a whole number from 0 to %d, not %q", what, math.MaxInt32, text)
		}
		v.SetInt(int64(number))
	}
	return nil
}

func (d *decoder) anything(node ast.Node, v reflect.Value, what string) error {
	var holder reflect.Value
	switch n := node.(type) {
	case *ast.SequenceNode:
		holder = reflect.ValueOf(&[]any{}).Elem()
	case *ast.MappingNode:
		holder = reflect.ValueOf(&map[string]any{}).Elem()
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		v.Set(reflect.ValueOf(n.(ast.ScalarNode).GetValue()))
		return nil
	default:
		holder = reflect.ValueOf(new(string)).Elem()
	}
	err := d.fill(node, holder, what)
	v.Set(holder)
	return err
}

// list takes a single value as a list of one.
func (d *decoder) list(node ast.Node, v reflect.Value, what string) error {
	items := []ast.Node{node}
	if sequence, ok := node.(*ast.SequenceNode); ok {
		items = sequence.Values
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if item.Type() == ast.NullType && v.Type().Elem().Kind() != reflect.Interface {
			return d.position(item).Errorf("an item of %s is empty", what)
		}
		if err := d.value(item, v.Index(i), what); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) mapping(node ast.Node, v reflect.Value, what string) error {
	entries, err := d.entries(node, what)
	if err != nil {
		return err
	}
	if v.Kind() == reflect.Map {
		return d.dictionary(entries, v)
	}
	fields := fieldsOf(v.Type())
	for _, e := range entries {
		field, known := fields[e.name]
		if !known {
			return e.at.Errorf("%w", Unknown("field of "+what, e.name, slices.Sorted(maps.Keys(fields))))
		}
		if err := d.value(e.value, v.FieldByIndex(field.Index), e.name); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) dictionary(entries []entry, v reflect.Value) error {
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range entries {
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if err := setScalar(e.at, e.name, key, "this name"); err != nil {
			return err
		}
		// With its colon forgotten, a header's name holds its value, which may be a credential.
		name, _, _ := strings.Cut(e.name, " ")
		if err := d.value(e.value, value, name); err != nil {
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

type entry struct {
	name  string
	at    Position
	value ast.Node
}

// entries lists a mapping's own entries, then those that it merges with << and does not override.
func (d *decoder) entries(node ast.Node, what string) ([]entry, error) {
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		return nil, d.position(node).Errorf("%s takes fields, written as name: value", what)
	}
	var all []entry
	var merged []ast.Node
	taken := map[string]bool{}
	for _, pair := range mapping.Values {
		name, isScalar := scalarText(pair.Key)
		d.text += len(name)
		sources, isList := pair.Value.(*ast.SequenceNode)
		switch {
		case pair.Key.IsMergeKey() && isList:
			merged = append(merged, sources.Values...)
		case pair.Key.IsMergeKey():
			merged = append(merged, pair.Value)
		case !isScalar:
			return nil, d.position(pair.Key).Errorf("a field's name is plain text; quote a value that begins with {{")
		case taken[name]:
			return nil, d.position(pair.Key).Errorf("%s is given twice", name)
		default:
			taken[name] = true
			all = append(all, entry{name, d.position(pair.Key), pair.Value})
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
			if !taken[e.name] {
				taken[e.name] = true
				all = append(all, e)
			}
		}
	}
	return all, nil
}
