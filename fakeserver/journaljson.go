package fakeserver

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/deadzone/deadzone/fakeserver/dialect"
	"github.com/deadzone/deadzone/fakeserver/redact"
)

// MarshalJSON writes the attempts with their credentials blanked: whatever is
// named like one, the fake's tokens, and the same values wherever else they stand.
func (j Journal) MarshalJSON() ([]byte, error) {
	type shownReply struct {
		*Reply
		message
	}
	type shownAttempt struct {
		Attempt
		message
		Server *shownReply `json:"server,omitempty"`
		Reply  *shownReply `json:"reply,omitempty"`
	}
	shown := make([]shownAttempt, len(j))
	for i, a := range j {
		secrets := new(redact.Secrets)
		secrets.AddHeaders(a.Header)
		for _, reply := range []*Reply{a.Server, a.Reply} {
			if reply != nil {
				secrets.AddHeaders(reply.Header)
			}
		}
		blank := secrets.Blanker()
		showReply := func(r *Reply) *shownReply {
			if r == nil {
				return nil
			}
			return &shownReply{r, showMessage(r.Header, r.Body, blank)}
		}
		a.URL, a.Unanswered, a.Writes = blank(a.URL), blank(a.Unanswered), slices.Clone(a.Writes)
		for i := range a.Writes {
			a.Writes[i].Content = "" // the body shows it
		}
		if a.Fault != nil {
			a.Fault = new(a.Fault.Redacted())
		}
		shown[i] = shownAttempt{a, showMessage(a.Header, a.Body, blank), showReply(a.Server), showReply(a.Reply)}
	}
	return json.Marshal(shown)
}

// Redacted is the fault with any credential in its headers and body blanked.
func (f Fault) Redacted() Fault {
	blank := new(redact.Secrets).Blanker()
	f.Header, f.Headers, f.Body = maps.Clone(f.Header), maps.Clone(f.Headers), showBody([]byte(f.Body), blank)
	blankHeaders(f.Header, blank)
	blankHeaders(f.Headers, blank)
	return f
}

// message is a request or reply as it is shown. Names of headers are in lower case, as in JavaScript.
type message struct {
	Headers map[string]string `json:"headers"`
	Text    string            `json:"body,omitempty"`
}

func showMessage(header http.Header, body []byte, blank func(string) string) message {
	m := message{Headers: make(map[string]string, len(header))}
	for name, values := range header {
		m.Headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	blankHeaders(m.Headers, blank)
	// In a multipart body a name stands too far from its value to blank it.
	if !strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), "multipart/") {
		m.Text = showBody(body, blank)
	}
	return m
}

func blankHeaders(headers map[string]string, blank func(string) string) {
	for name, value := range headers {
		if headers[name] = blank(value); dialect.Sensitive(name) {
			headers[name] = dialect.Redacted
		}
	}
}

// showBody leaves JSON valid, and leaves out what is not text.
func showBody(body []byte, blank func(string) string) string {
	if json.Valid(body) {
		tree, _ := dialect.ParseJSON(body)
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(blankTree(tree, blank)) // a decoded tree always encodes
		return strings.TrimSuffix(text.String(), "\n")
	}
	// The journal may have cut the last character in two.
	if text := strings.ToValidUTF8(string(body), ""); len(body)-len(text) < utf8.UTFMax && !strings.Contains(text, "\x00") {
		return blank(text)
	}
	return ""
}

func blankTree(tree any, blank func(string) string) any {
	switch node := tree.(type) {
	case string:
		return blank(node)
	case []any:
		for i, child := range node {
			node[i] = blankTree(child, blank)
		}
	case map[string]any:
		for name, child := range node {
			if node[name] = blankTree(child, blank); dialect.Sensitive(name) {
				node[name] = dialect.Redacted
			}
		}
	}
	return tree
}
