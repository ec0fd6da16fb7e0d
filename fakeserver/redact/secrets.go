// Package redact keeps credentials out of journals and reports.
package redact

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// shortestSecret keeps a value such as "ana" from blanking out ordinary words.
const shortestSecret = 6

// Secrets takes credentials out of what is reported: those that it has been
// told of, those in the environment, and any text that is labelled as one.
type Secrets struct {
	values    map[string]bool
	sensitive map[string]bool // by header name; a hot loop repeats the same few
}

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
	if s.sensitive == nil {
		s.sensitive = map[string]bool{}
	}
	if _, met := s.sensitive[name]; !met {
		s.sensitive[name] = dialect.Sensitive(name) && !strings.HasPrefix(strings.ToLower(name), "access-control-")
	}
	if s.sensitive[name] {
		s.AddCredential(name, value)
	}
}

// AddCredential learns a header's value, and each part of it that could be printed alone.
func (s *Secrets) AddCredential(name, value string) {
	name = strings.ToLower(name)
	if name == "content-type" || name == "accept" {
		return
	}
	s.add(value)
	switch scheme, credentials, spaced := strings.Cut(value, " "); {
	case strings.HasSuffix(name, "cookie"):
		for i, cookie := range strings.Split(value, ";") {
			if _, content, _ := strings.Cut(cookie, "="); i == 0 || name == "cookie" {
				s.add(strings.Trim(content, `" `))
			}
		}
	case spaced:
		s.add(credentials)
		if plain, err := base64.StdEncoding.DecodeString(credentials); err == nil && strings.EqualFold(scheme, "basic") {
			user, password, _ := strings.Cut(string(plain), ":")
			s.add(password)
			// Some APIs put their key where the user's name goes.
			if password == "" || looksRandom(user) {
				s.add(user)
			}
		}
	}
}

// AddCommand learns the credentials that a command line gives its program, as
// in API_KEY=… or --password …, since the program may print them with no label.
func (s *Secrets) AddCommand(line string) {
	blankLabelled(line, s.add)
}

// add learns a value, and how it looks inside a URL or a JSON string.
func (s *Secrets) add(value string) {
	if len(value) < shortestSecret || s.values[value] || isStandIn(value) {
		return
	}
	if s.values == nil {
		s.values = map[string]bool{}
	}
	quoted, _ := json.Marshal(value) // a string always encodes
	unescaped, _ := url.PathUnescape(value)
	escaped := url.QueryEscape(value)
	for _, form := range []string{value, unescaped, escaped, strings.ReplaceAll(escaped, "+", "%20"), string(quoted[1 : len(quoted)-1]), strings.ReplaceAll(value, "/", `\/`)} {
		if len(form) >= shortestSecret {
			s.values[form] = true
		}
	}
}

var secretVariable = regexp.MustCompile(`(?i)(?:password|passwd|secret|token|(?:api|access|secret|private)_?key)$`)

// Redact blanks the secrets in all the free text that target points at, however
// deep. Named string types, such as Verdict, are our own words and stay.
func (s *Secrets) Redact(target any) {
	// The programs under test inherit the environment.
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); secretVariable.MatchString(name) {
			s.addVariable(value)
		}
	}
	var texts []reflect.Value
	EachString(reflect.ValueOf(target), func(v reflect.Value) {
		if IsFreeText(v) && v.Len() > 0 {
			texts = append(texts, v)
		}
	})
	// Known values go first, since a label's pattern may cover only part of one.
	s.blankKnown(texts)
	known := len(s.values)
	for _, text := range texts {
		text.SetString(blankLabelled(text.String(), func(value string) {
			if looksRandom(value) {
				s.add(value)
			}
		}))
	}
	if len(s.values) > known {
		s.blankKnown(texts)
	}
}

// addVariable passes over a plain word: POSTGRES_PASSWORD=postgres is no secret,
// and to blank the word would spoil every message about the database.
func (s *Secrets) addVariable(value string) {
	if !plainWord.MatchString(value) {
		s.add(value)
	}
}

func (s *Secrets) blankKnown(texts []reflect.Value) {
	if len(s.values) == 0 {
		return
	}
	known := s.replacer()
	for _, text := range texts {
		text.SetString(known.Replace(text.String()))
	}
}

func (s *Secrets) replacer() *strings.Replacer {
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(s.values), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, value, dialect.Redacted)
	}
	return strings.NewReplacer(pairs...)
}

// Blanker returns a function that blanks, in one text, the labelled credentials and those learnt so far.
func (s *Secrets) Blanker() func(string) string {
	known := s.replacer()
	return func(text string) string { return blankLabelled(known.Replace(text), func(string) {}) }
}
