package fakeserver

import (
	"encoding/base64"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// shortestSecret keeps a value such as "ana" from blanking out ordinary words.
const shortestSecret = 6

// Secrets takes credentials out of what is reported: those that it has been
// told of, and any text that is labelled as one.
type Secrets struct{ values map[string]bool }

// AddHeaders learns the credentials among headers.
func (s *Secrets) AddHeaders(header http.Header) {
	for name, values := range header {
		for _, value := range values {
			s.AddHeader(name, value)
		}
	}
}

// AddHeader learns a header's value if its name is that of a credential.
func (s *Secrets) AddHeader(name, value string) {
	if dialect.Sensitive(name) {
		s.AddCredential(name, value)
	}
}

// AddCredential learns a header's value, and each part of it that could be printed alone.
func (s *Secrets) AddCredential(name, value string) {
	name = strings.ToLower(name)
	if s.values[value] || name == "content-type" || name == "accept" {
		return
	}
	if s.values == nil {
		s.values = map[string]bool{}
	}
	parts := []string{value}
	switch scheme, credentials, spaced := strings.Cut(value, " "); {
	case strings.HasSuffix(name, "cookie"):
		for i, cookie := range strings.Split(value, ";") {
			if _, content, _ := strings.Cut(cookie, "="); i == 0 || name == "cookie" {
				parts = append(parts, content)
			}
		}
	case spaced:
		parts = append(parts, credentials)
		if plain, err := base64.StdEncoding.DecodeString(credentials); err == nil && strings.EqualFold(scheme, "basic") {
			parts = append(parts, strings.Split(string(plain), ":")...)
		}
	}
	for _, part := range parts {
		if len(part) >= shortestSecret {
			s.values[part] = true
		}
	}
}

// Each pattern's first group is the label that stays.
var labelledSecrets = []*regexp.Regexp{
	regexp.MustCompile(`(?i)((?:authorization|cookie)\\?["']?\s*[:=]\s*\[?\\?["']?)[^"'\\\n]{6,}`),
	regexp.MustCompile(`(?i)((?:` + dialect.SensitiveWords + `)\\?["']?\s*[:=]\s*\\?")[^"\\]+`),
	regexp.MustCompile(`(?i)((?:` + dialect.SensitiveWords + `)["']?(?:=|:\s*'|:)['"\\]*)[^\s"'&\\,;]+`),
	regexp.MustCompile(`(?i)((?:^|\s)--?[\w-]*(?:` + dialect.SensitiveWords + `)\s+)[^\s'"]+`),
	regexp.MustCompile(`(?i)(\bbearer\s+)[\w.~+/=-]{8,}`),
	regexp.MustCompile(`(://[^/\s:@]+:)[^/\s@]+`),
	regexp.MustCompile(`()` + TokenPattern.String()),
}

// mayHoldSecret spares most text the patterns, which are far slower.
func mayHoldSecret(text string) bool {
	return strings.ContainsAny(text, ":=_") || strings.Contains(text, " -") || strings.Contains(strings.ToLower(text), "bearer")
}

// Redact blanks the secrets in all the free text that target points at, however
// deep. Named string types, such as Action, are our own words and stay.
func (s *Secrets) Redact(target any) { eachString(reflect.ValueOf(target).Elem(), s.redactor()) }

func (s *Secrets) redactor() func(string) string {
	values := slices.SortedFunc(maps.Keys(s.values), func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, value := range values {
		pairs = append(pairs, value, dialect.Redacted)
	}
	known := strings.NewReplacer(pairs...)
	return func(text string) string {
		if text = known.Replace(text); mayHoldSecret(text) {
			for _, pattern := range labelledSecrets {
				text = pattern.ReplaceAllString(text, "${1}"+dialect.Redacted)
			}
		}
		return text
	}
}

func eachString(v reflect.Value, change func(string) string) {
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[string]() {
			v.SetString(change(v.String()))
		}
	case reflect.Slice:
		for i := range v.Len() {
			eachString(v.Index(i), change)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				eachString(value, change)
			}
		}
	}
}
