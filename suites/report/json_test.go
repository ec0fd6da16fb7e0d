package report

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/deadzone/deadzone/internal/testinput"
)

// storedReport is a real run's, as format 1 was first written. It is never regenerated.
func storedReport(t testing.TB) (*Report, string) {
	text, err := os.ReadFile("testdata/format-1.json")
	require.NoError(t, err)
	r, err := Read(strings.NewReader(string(text)))
	require.NoError(t, err)
	return r, string(text)
}

func TestAStoredReportOfFormat1StillOpens(t *testing.T) {
	r, stored := storedReport(t)
	assert.Equal(t, Tally{Passed: 1, Failed: 3, Known: 1, Skipped: 1}, r.Tally())
	assert.Equal(t, 1, r.ExitStatus())
	assertHolds(t, gjson.Parse(render(t, JSON, r)), gjson.Parse(stored), "$")
	for name, format := range formats {
		assert.Contains(t, render(t, format, r), "write a was applied 2 times, under 2 different keys", name)
	}
}

// assertHolds allows got to have gained fields, but not to have lost or changed one.
func assertHolds(t *testing.T, got, want gjson.Result, path string) {
	if !want.IsObject() && !want.IsArray() {
		assert.Equal(t, want.Value(), got.Value(), path)
		return
	}
	want.ForEach(func(name, value gjson.Result) bool {
		assertHolds(t, got.Get(name.String()), value, path+"."+name.String())
		return true
	})
}

func TestTheSmallestReportOpensEvenWithFieldsFromALaterRelease(t *testing.T) {
	r, err := Read(strings.NewReader(`{"format":1,"seed":7,"later":{},"results":[
		{"scenario":"lost-ack","subject":"client","verdict":"fail","violations":[{"rule":"a-later-rule","message":"twice"}]}]}`))
	require.NoError(t, err)
	assert.Equal(t, 1, r.ExitStatus())
	for name, format := range formats {
		assert.Contains(t, render(t, format, r), "a-later-rule", name)
	}
}

func TestReadRefuses(t *testing.T) {
	for text, want := range map[string]string{
		`{"results":{"of":"another shape"},"format":2}`: "format 2, and this deadzone reads up to format 1",
		``:                            "not a report",
		`{"format":1,"results":[`:     "not a report",
		`{"format":1,"results":[]}{}`: "not a report",
		"{\n\"format\":1,\n}":         "line 3: invalid character",
		"{\n\"seed\":\"7\"}":          "line 2: cannot unmarshal string",
		`{"format":1}`:                "needs format and results",
		`{"results":[]}`:              "needs format and results",
		`{"format":1,"results":[{"scenario":"a","verdict":"passed"}]}`:                   "result 1 needs",
		`{"format":1,"results":[{"scenario":"a","verdict":"pass","subject":"\u001b["}]}`: `"\x1b[" is no Subject`,
		`{"format":1,"results":[],"shards":[{"index":1,"of":2000000000}]}`:               "there is no shard",
		`{"format":1,"results":[],"missing_shards":[1]}`:                                 "no shards",
	} {
		_, err := Read(strings.NewReader(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAReportOpensHoweverItWasSaved(t *testing.T) {
	want, stored := storedReport(t)
	for _, saved := range []string{testinput.PowerShell(t, stored), "\ufeff" + stored, strings.Repeat(" ", 2<<20) + stored} {
		got, err := Read(strings.NewReader(saved))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
