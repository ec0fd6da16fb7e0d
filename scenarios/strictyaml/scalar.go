package strictyaml

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// setScalar reads text as it was typed, so that 007 or 1.10 stay whole where text is wanted.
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
		number, err := strconv.ParseUint(strings.TrimSuffix(strings.ReplaceAll(text, "_", ""), ".0"), 10, 31)
		if err != nil {
			return at.Errorf("%s is a whole number from 0 to %d, not %q", what, math.MaxInt32, text)
		}
		v.SetInt(int64(number))
	}
	return nil
}

var (
	leadingZero = regexp.MustCompile(`^[-+]?0\d+$`)
	wholeNumber = regexp.MustCompile(`^[-+]?(\d+|0[xob].+)$`)
)

// freeScalar reads a scalar whose type is up to whoever wrote it.
func freeScalar(node *yaml.Node, what string) (any, error) {
	tag, digits := node.ShortTag(), strings.ReplaceAll(node.Value, "_", "")
	switch {
	case tag == "!!bool":
		return strings.EqualFold(node.Value, "true"), nil
	case tag != "!!int" && tag != "!!float":
		return node.Value, nil
	case leadingZero.MatchString(digits):
		return nil, fmt.Errorf("%s begins with 0, so it could be octal; leave the 0 out, or quote it if it is text", what)
	case !wholeNumber.MatchString(digits):
		if number, err := strconv.ParseFloat(digits, 64); err == nil {
			return number, nil
		}
	default:
		if number, err := strconv.ParseUint(strings.TrimPrefix(digits, "+"), 0, 64); err == nil {
			return number, nil
		}
		if number, err := strconv.ParseInt(digits, 0, 64); err == nil {
			return number, nil
		}
	}
	return nil, fmt.Errorf("%s is not a finite number that fits in 64 bits; quote it if it is text", what)
}
