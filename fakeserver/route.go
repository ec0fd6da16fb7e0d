package fakeserver

import (
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/deadzone/deadzone/fakeserver/dialect"
)

// route is the selectors that faults and canned replies share. An empty one matches anything.
type route struct {
	method, path string
	header       map[string]string
	// prefix is the path up to its first wildcard. It rules out most of a long script cheaply.
	prefix string
}

func newRoute(method, pattern string, header map[string]string) route {
	return route{method, pattern, header, pattern[:strings.IndexAny(pattern+"*", `*?[\`)]}
}

func (s *route) matches(r *http.Request) bool {
	if !strings.HasPrefix(r.URL.Path, s.prefix) || s.method != "" && !strings.EqualFold(s.method, r.Method) {
		return false
	}
	if s.path != "" {
		if matched, _ := path.Match(s.path, r.URL.Path); !matched {
			return false
		}
	}
	for name, value := range s.header {
		// net/http keeps Host apart from the other headers.
		if !slices.Contains(r.Header.Values(name), value) && (value != r.Host || !strings.EqualFold(name, "Host")) {
			return false
		}
	}
	return true
}

// httpToken is the form of a method and of a header's name.
var httpToken = regexp.MustCompile("^[!#$%&'*+.^_`|~0-9A-Za-z-]+$")

// validate reports selectors that no request could match.
func (s route) validate() error {
	_, badPattern := path.Match(s.path, "")
	switch {
	case s.method != "" && !httpToken.MatchString(s.method):
		return fmt.Errorf("method is one word, such as POST, not %q", s.method)
	case s.path != "" && s.path[0] != '/', strings.Contains(s.path, "?"):
		return fmt.Errorf("path begins with / and has no query, unlike %q", s.path)
	case badPattern != nil:
		return fmt.Errorf("path %q: %w", s.path, badPattern)
	}
	return validateHeaders(s.header)
}

func validateHeaders(headers map[string]string) error {
	for name, value := range headers {
		if !httpToken.MatchString(name) {
			return fmt.Errorf("%q cannot be the name of a header", name)
		}
		if strings.ContainsFunc(value, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
			return fmt.Errorf("the header %s has a line break or control character in its value", name)
		}
	}
	return nil
}

// validateReply reports a reply that could not be sent as it is worded.
func validateReply(w dialect.Wording) error {
	if w.Body != "" && !statusHasBody(w.Status) {
		return fmt.Errorf("a reply with status %d has no body", w.Status)
	}
	for name := range w.Headers {
		if strings.EqualFold(name, "Content-Length") || strings.EqualFold(name, "Transfer-Encoding") {
			return fmt.Errorf("the fake sets %s itself; for a body that ends early, use cut-reply", name)
		}
	}
	if err := validateHeaders(w.Headers); err != nil {
		return err
	}
	return w.Validate()
}

func statusHasBody(status int) bool {
	return status != http.StatusSwitchingProtocols && status != http.StatusNoContent && status != http.StatusNotModified
}
