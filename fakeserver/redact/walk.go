package redact

import "reflect"

// IsFreeText tells outside text from our own words, which have named types such as Verdict.
func IsFreeText(v reflect.Value) bool { return v.Type() == reflect.TypeFor[string]() }

// EachString visits every string that v holds, however deep.
func EachString(v reflect.Value, visit func(reflect.Value)) {
	switch v.Kind() {
	case reflect.String:
		visit(v)
	case reflect.Pointer:
		EachString(v.Elem(), visit)
	case reflect.Slice:
		for i := range v.Len() {
			EachString(v.Index(i), visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				EachString(v.Field(i), visit)
			}
		}
	}
}
