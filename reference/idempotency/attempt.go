package idempotency

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/deadzone/deadzone/reference/internal/canonical"
	"github.com/deadzone/deadzone/reference/internal/problem"
)

const maxKeyLength = 255

// attempt is a request that has arrived whole. Nothing is claimed before that,
// so half a body can neither spend a key nor hold a lock.
type attempt struct {
	request     *http.Request
	user, key   string
	body        []byte
	fingerprint []byte
}

func (l *Layer) readAttempt(w http.ResponseWriter, r *http.Request) (*attempt, *problem.Problem) {
	user, err := l.config.User(r)
	if err != nil || user == "" {
		return nil, problem.Unauthorized()
	}
	key, refusal := parseKey(r.Header.Values("Idempotency-Key"))
	if refusal != nil {
		return nil, refusal
	}
	body, refusal := readBody(w, r, l.config.MaxBody)
	if refusal != nil {
		return nil, refusal
	}
	return &attempt{request: r, user: user, key: key, body: body, fingerprint: fingerprint(r, body)}, nil
}

func (a *attempt) forHandler(ctx context.Context) *http.Request {
	r := a.request.WithContext(ctx)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(a.body)), int64(len(a.body))
	if r.Header.Get("Content-Encoding") != "" {
		r.Header = r.Header.Clone()
		r.Header.Del("Content-Encoding")
		r.Header.Del("Content-Length")
	}
	return r
}

// parseKey takes a quoted string, as the IETF draft has it, or a bare one.
func parseKey(values []string) (string, *problem.Problem) {
	invalid := func(detail string) (string, *problem.Problem) {
		return "", problem.New(http.StatusBadRequest, "key-invalid", "The Idempotency-Key header "+detail+".")
	}
	if len(values) > 1 {
		return invalid("appears more than once")
	}
	key := strings.Join(values, "")
	if !utf8.ValidString(key) {
		return invalid("is not UTF-8")
	}
	if strings.HasPrefix(key, `"`) {
		var err error
		if key, err = strconv.Unquote(key); err != nil || !utf8.ValidString(key) {
			return invalid("is badly quoted")
		}
	}
	switch {
	case key == "":
		return "", problem.New(http.StatusBadRequest, "key-missing", "A write needs an Idempotency-Key header.")
	case utf8.RuneCountInString(key) > maxKeyLength:
		return invalid(fmt.Sprintf("is longer than %d characters", maxKeyLength))
	case strings.ContainsFunc(key, unicode.IsControl):
		return invalid("holds a control character")
	}
	return key, nil
}

func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, *problem.Problem) {
	tooLarge := func() ([]byte, *problem.Problem) {
		return nil, problem.New(http.StatusRequestEntityTooLarge, "too-large", fmt.Sprintf("The body is over the limit of %d bytes.", limit))
	}
	if r.ContentLength > limit {
		return tooLarge()
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if overLimit(err) {
		return tooLarge()
	} else if err != nil {
		// Not a 400, which would tell a client that is still listening to give up.
		return nil, problem.New(http.StatusRequestTimeout, "incomplete", "The body did not arrive whole. Send it again.")
	}

	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "", "identity":
		return body, nil
	case "gzip":
		unzipped, err := gzip.NewReader(bytes.NewReader(body))
		if err == nil {
			body, err = io.ReadAll(http.MaxBytesReader(w, unzipped, limit))
		}
		if overLimit(err) {
			return tooLarge()
		} else if err != nil {
			return nil, problem.New(http.StatusBadRequest, "invalid", "The body is not valid gzip.")
		}
		return body, nil
	default:
		w.Header().Set("Accept-Encoding", "gzip")
		return nil, problem.New(http.StatusUnsupportedMediaType, "unsupported-encoding", "Content-Encoding must be gzip or absent.")
	}
}

func overLimit(err error) bool {
	_, over := errors.AsType[*http.MaxBytesError](err)
	return over
}

// fingerprint binds a key to its operation and content. A JSON object or array
// counts by its value, since a client may encode it afresh for each attempt;
// any other body counts byte for byte.
func fingerprint(r *http.Request, body []byte) []byte {
	if text := bytes.TrimSpace(body); len(text) > 0 && (text[0] == '{' || text[0] == '[') {
		if value, err := canonical.JSON(body); err == nil {
			body = value
		}
	}
	return canonical.Hash([]byte(r.Method), []byte(r.URL.EscapedPath()), []byte(r.URL.RawQuery), body)
}
