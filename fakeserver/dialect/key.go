package dialect

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tidwall/sjson"
)

// KeyHeader is where a key travels unless Key says otherwise.
const KeyHeader = "Idempotency-Key"

// Key says where a request carries its idempotency key. At most one place is set.
type Key struct {
	Header  string         `yaml:"header" doc:"Name of the header."`
	JSON    string         `yaml:"json" doc:"Path of the field in a JSON body."`
	Form    string         `yaml:"form" doc:"Name of the field in a form or multipart body."`
	Query   string         `yaml:"query" doc:"Name of the query parameter."`
	Path    *regexp.Regexp `yaml:"path" doc:"Regular expression over the URL path; its first group, or its whole match, is the key."`
	Natural bool           `yaml:"natural" doc:"The key is the entity's own id, so an entity has only one write."`
	None    bool           `yaml:"-"`
}

// UnmarshalText reads the short form, which is the word none.
func (k *Key) UnmarshalText(text []byte) error {
	if !strings.EqualFold(string(text), "none") {
		return fmt.Errorf("key is the word none or a place, such as {header: %s}", text)
	}
	*k = Key{None: true}
	return nil
}

// Validate reports a key that is in two places.
func (k Key) Validate() error {
	places := 0
	for _, set := range []bool{k.Header != "", k.JSON != "", k.Form != "", k.Query != "", k.Path != nil} {
		if set {
			places++
		}
	}
	if places > 1 {
		return errors.New("key takes only one of header, json, form, query and path")
	}
	return CheckHeaderName(k.header())
}

var headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

// CheckHeaderName reports text that cannot name a header, without repeating what may be its value.
func CheckHeaderName(name string) error {
	if !headerName.MatchString(name) {
		start, _, _ := strings.Cut(strings.ReplaceAll(name, ":", " "), " ")
		return fmt.Errorf("the header name that begins %q has a space, a colon or another character that no name can hold", start)
	}
	return nil
}

// String names the place, for messages.
func (k Key) String() string {
	switch {
	case k.None:
		return "no place"
	case k.JSON != "":
		return "JSON field " + k.JSON
	case k.Form != "":
		return "form field " + k.Form
	case k.Query != "":
		return "query parameter " + k.Query
	case k.Path != nil:
		return "the URL path, at " + k.Path.String()
	}
	return "header " + k.header()
}

// InHeader reports whether the key travels in a header, apart from the content.
func (k Key) InHeader() bool { return !k.None && !k.inBody() && k.Query == "" && k.Path == nil }

func (k Key) inBody() bool { return k.JSON != "" || k.Form != "" }

func (k Key) header() string {
	if k.Header == "" {
		return KeyHeader
	}
	return k.Header
}

func (k Key) find(target *url.URL, header http.Header, tree any) string {
	switch {
	case k.None:
		return ""
	case k.JSON != "":
		return Lookup(marshal(tree), k.JSON).String()
	case k.Form != "":
		form, _ := tree.(map[string]any)
		key, _ := form[k.Form].(string)
		return key
	case k.Query != "":
		return target.Query().Get(k.Query)
	case k.Path != nil:
		match := k.Path.FindStringSubmatch(target.Path)
		if len(match) == 0 {
			return ""
		}
		return match[min(1, len(match)-1)]
	}
	key := header.Get(k.header())
	if len(key) >= 2 && key[0] == '"' && key[len(key)-1] == '"' {
		return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(key[1 : len(key)-1])
	}
	return key
}

// Put adds key to a request that is being built, and returns its new body.
// A request that already carries the key, from a template, is left alone.
func (k Key) Put(key string, target *url.URL, header http.Header, body []byte) ([]byte, error) {
	carries := func(body []byte) bool { return k.find(target, header, decode(target, header, body)) == key }
	if k.None || carries(body) {
		return body, nil
	}
	body, err := k.put(key, target, header, body)
	if err == nil && !carries(body) {
		// Sent without its key, the request would make a correct server look wrong.
		return nil, fmt.Errorf("the key cannot be added as %s: put {{key}} in the request, and check its Content-Type", k)
	}
	return body, err
}

func (k Key) put(key string, target *url.URL, header http.Header, body []byte) ([]byte, error) {
	switch {
	case k.JSON != "":
		if len(body) > 0 && !json.Valid(body) {
			return nil, fmt.Errorf("the body is not JSON, so it has no field %s: look for a missing quote or comma", k.JSON)
		}
		return sjson.SetBytes(body, dotted(k.JSON), key)
	case k.Form != "":
		if mediaType, params, _ := mime.ParseMediaType(header.Get("Content-Type")); strings.HasPrefix(mediaType, "multipart/") {
			return k.putPart(key, body, params["boundary"])
		}
		form, err := url.ParseQuery(string(body))
		if err != nil || json.Valid(body) {
			return nil, fmt.Errorf("the body is not a form, so it has no field %s", k.Form)
		}
		if header.Get("Content-Type") == "" {
			header.Set("Content-Type", "application/x-www-form-urlencoded")
		}
		form.Set(k.Form, key)
		return []byte(form.Encode()), nil
	case k.Query != "":
		query := target.Query()
		query.Set(k.Query, key)
		target.RawQuery = query.Encode()
	case k.Path != nil:
		return body, k.putInPath(key, target)
	default:
		header.Set(k.header(), key)
	}
	return body, nil
}

// putPart adds the key as a first part, with the line ends that the body uses.
func (k Key) putPart(key string, body []byte, boundary string) ([]byte, error) {
	form, err := parts(body, boundary)
	if err != nil {
		return nil, fmt.Errorf("the body is not multipart with the boundary %q: %w", boundary, err)
	}
	if form.Has(k.Form) {
		return nil, fmt.Errorf("put {{key}} in the part named %s", k.Form)
	}
	part := fmt.Sprintf("--%s\nContent-Disposition: form-data; name=%q\n\n%s\n", boundary, k.Form, key)
	if bytes.Contains(body, []byte(boundary+"\r\n")) {
		part = strings.ReplaceAll(part, "\n", "\r\n")
	}
	return append([]byte(part), body...), nil
}

// putInPath adds the key to the end of the path or, failing that, puts it in place of what the pattern finds.
func (k Key) putInPath(key string, target *url.URL) error {
	paths := []string{strings.TrimSuffix(target.Path, "/") + "/" + key}
	if at := k.Path.FindStringSubmatchIndex(target.Path); len(at) > 2 && at[2] >= 0 {
		paths = append(paths, target.Path[:at[2]]+key+target.Path[at[3]:])
	}
	for _, path := range paths {
		if k.find(&url.URL{Path: path}, nil, nil) == key {
			target.Path, target.RawPath = path, ""
			return nil
		}
	}
	return fmt.Errorf("put {{key}} in the path, where %s finds it", k.Path)
}
