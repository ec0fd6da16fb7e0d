package dialect

import (
	"errors"
	"fmt"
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
	if string(text) != "none" {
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
	if k.None || k.find(target, header, decode(target, header, body)) == key {
		return body, nil
	}
	switch {
	case k.JSON != "":
		return sjson.SetBytes(body, dotted(k.JSON), key)
	case k.Form != "":
		form, err := url.ParseQuery(string(body))
		if err != nil || strings.HasPrefix(header.Get("Content-Type"), "multipart/") {
			return nil, fmt.Errorf("the body is not a URL-encoded form: put {{key}} in its field %s", k.Form)
		}
		form.Set(k.Form, key)
		return []byte(form.Encode()), nil
	case k.Query != "":
		query := target.Query()
		query.Set(k.Query, key)
		target.RawQuery = query.Encode()
	case k.Path != nil:
		// A path that ends where the key goes may leave {{key}} out.
		target.Path, target.RawPath = strings.TrimSuffix(target.Path, "/")+"/"+key, ""
		if k.find(target, header, nil) != key {
			return nil, fmt.Errorf("put {{key}} in the path, where %s finds it", k.Path)
		}
	default:
		header.Set(k.header(), key)
	}
	return body, nil
}
