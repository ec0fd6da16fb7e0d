// Package testinput hands deadzone files and HTTP calls in tests, and checks how it refuses them.
package testinput

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// File saves text in a new folder, whose name has a space, and returns its path.
func File(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my files", name)
	require.NoError(t, os.Mkdir(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// PowerShell is text as Windows PowerShell saves it: in UTF-16, with a byte order mark and CRLF.
func PowerShell(t testing.TB, text string) string {
	t.Helper()
	saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	require.NoError(t, err)
	return saved
}

var (
	place   = regexp.MustCompile(`^(?::(\d+):(\d+))?: \S`)
	lineEnd = regexp.MustCompile(`\r\n?|\n`)
)

// RequirePlaced requires that err begins with the file, and that its line and column, if any, are in text.
func RequirePlaced(t testing.TB, err error, file, text string) {
	t.Helper()
	rest, named := strings.CutPrefix(err.Error(), file)
	at := place.FindStringSubmatch(rest)
	require.True(t, named && at != nil, "no place in: %v", err)
	if at[1] == "" || strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return
	}
	line, _ := strconv.Atoi(at[1])
	column, _ := strconv.Atoi(at[2])
	lines := lineEnd.Split(text, -1)
	require.True(t, line >= 1 && line <= len(lines) && column >= 1 && column <= len(lines[line-1])+1, "outside the file: %v", err)
}

// Call makes a request, with any headers as a name and then its value, and returns the reply's status and body.
func Call(t require.TestingT, method, url, body string, headers ...string) (int, string) {
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	require.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return resp.StatusCode, string(text)
}
