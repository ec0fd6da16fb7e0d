package strictyaml

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testinput"
)

type colour string

func (colour) Choices() []string { return []string{"red", "green"} }

type crate struct {
	Label  string `yaml:"label"`
	Count  int    `yaml:"count"`
	Colour colour `yaml:"colour"`
}

func (c *crate) UnmarshalText(text []byte) error {
	c.Label = string(text)
	return nil
}

func (c crate) Validate() error {
	if c.Count > 100 {
		return errors.New("too many")
	}
	return nil
}

type van struct {
	Driver  string         `yaml:"driver"`
	Chilled bool           `yaml:"chilled"`
	Load    float64        `yaml:"load"`
	Crates  []crate        `yaml:"crates"`
	Extra   map[string]any `yaml:"extra"`
	Trailer *van           `yaml:"trailer"`
}

const clean = "driver: Zoë 李\nchilled: true\nload: 0.5\ncrates:\n  - {label: '007', count: 14, colour: red}\n  - {label: b, count: 14, colour: red}\n"

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	want := van{Driver: "Zoë 李", Chilled: true, Load: 0.5, Crates: []crate{{"007", 14, "red"}, {"b", 14, "red"}}}
	for name, text := range map[string]string{
		"clean":            clean,
		"BOM":              "\uFEFF" + clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":           testinput.PowerShell(t, clean),
		"no last newline":  strings.TrimSuffix(clean, "\n"),
		"comments":         "# a van\n---\n" + strings.ReplaceAll(clean, "\n", "  # note\n\n") + "...\n",
		"directive":        "%YAML 1.2\n---\n" + clean,
		"quoted numbers":   strings.NewReplacer("14", `"14"`, "0.5", "'0.5'", "true", `"true"`).Replace(clean),
		"yes":              strings.ReplaceAll(clean, "true", "Yes"),
		"unquoted digits":  strings.ReplaceAll(clean, "'007'", "007"),
		"anchor and merge": "driver: Zoë 李\nchilled: true\nload: 0.5\ncrates:\n  - &first {label: '007', count: 14, colour: red}\n  - label: b\n    <<: *first\n",
		"JSON with comments": "// a van\n{\"driver\": \"Zoë 李\", /* cold */ \"chilled\": true,\n\t\"load\": 0.5, // half\n" +
			`"crates": [{"label": "007", "count": 14.0, "colour": "red"}, {"label": "b", "count": 14, "colour": "red"},]} // end`,
		"JSON": `{"driver":"Zo\u00eb 李","chilled":true,"load":0.5,"crates":[{"label":"007","count":14,"colour":"red"},{"label":"b","count":14,"colour":"red"}]}`,
	} {
		var got van
		if assert.NoError(t, Decode("van.yaml", []byte(text), &got), name) {
			assert.Equal(t, want, got, name)
		}
	}
}

func TestShortFormsAndFreeValues(t *testing.T) {
	var got van
	require.NoError(t, Decode("van.yaml", []byte("crates: eggs\ntrailer:\nextra: {n: 1, list: [a, true, 1.5], inner: {k: '2'}}"), &got))
	assert.Equal(t, van{Crates: []crate{{Label: "eggs"}}, Extra: map[string]any{
		"n": uint64(1), "list": []any{"a", true, 1.5}, "inner": map[string]any{"k": "2"},
	}}, got)
}

func TestMistakesAreNamedWithTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"load: 1\r\ndrivr: x":               `van.yaml:2:1: unknown field of the file: "drivr"; did you mean "driver"?`,
		"crates:\n  - colour: purple":       `van.yaml:2:13: unknown value of colour: "purple"; the choices are red, green`,
		"crates:\n  - count: 1.5":           `van.yaml:2:12: count is a whole number`,
		"crates:\n  - count: -1":            `van.yaml:2:12: count is a whole number`,
		"crates:\n  - count: 101":           `van.yaml:2:5: too many`,
		"crates:\n  -\n  - a":               `an item of crates is empty`,
		"load: 0,5":                         `van.yaml:1:7: load is a number such as 0.5, not "0,5"`,
		"chilled: maybe":                    `van.yaml:1:10: chilled is true or false`,
		"driver:":                           `driver has no value`,
		"driver: {a: b}":                    `van.yaml:1:9: driver takes a single value; quote it`,
		"driver: a\ndriver: b":              `van.yaml:2:1: `,
		"driver: *nobody":                   `van.yaml:1:9: unknown anchor 'nobody'`,
		"driver: !env NAME":                 `van.yaml:1:9: the tag !env has no meaning here`,
		"driver: a\n---\ndriver: b":         `van.yaml:3:1: a second document`,
		"trailer: big":                      `van.yaml:1:10: trailer takes fields`,
		"crates: [a":                        `van.yaml:1:9: did not find expected`,
		"trailer:\n\tdriver: a":             `van.yaml:2:1: the line is indented with a tab`,
		"```yaml\ndriver: a\n```":           `van.yaml:1:1: this line is a Markdown code fence`,
		"driver:\u00a0a\nload: 1":           `van.yaml:1:1: the line has a no-break`,
		"driver: Zo\xeb":                    `van.yaml:1:11: the file is not UTF-8`,
		"trailer: &self\n  trailer: *self":  `nested deeper than the limit`,
		"extra: " + strings.Repeat("[", 99): `nested deeper than the limit`,
		strings.Repeat("#", MaxSize+1):      `larger than the limit of 1 MiB`,
	} {
		assert.ErrorContains(t, Decode("van.yaml", []byte(text), new(van)), want, "%.60s", text)
	}
}

func TestAForgottenColonDoesNotPrintACredential(t *testing.T) {
	var headers map[string]string
	assert.EqualError(t, Decode("h.yaml", []byte("Authorization Bearer s3cret:"), &headers), "h.yaml:1:29: Authorization has no value")
}

func TestAliasesCannotBlowUp(t *testing.T) {
	text := "extra:\n  l0: &l0 [x, x, x, x, x, x, x, x, x, x]\n"
	for level := 1; level < 12; level++ {
		text += fmt.Sprintf("  l%d: &l%[1]d [%s]\n", level, strings.Repeat(fmt.Sprintf("*l%d, ", level-1), 9)+"x")
	}
	assert.ErrorContains(t, Decode("van.yaml", []byte(text), new(van)), "more than the limit of 500000 values")
}

func TestValuesAreReadAsTheyLook(t *testing.T) {
	for text, want := range map[string]any{
		"v: a\tb":                 "a\tb",
		"v: |-\n  a  \n":          "a  ",
		"v: //":                   "//",
		"v: !!str 1":              "1",
		"&name v: 1":              uint64(1),
		"---\n---\nv: -1_000":     int64(-1000),
		"v: 2024-02-01\n\t\n":     "2024-02-01",
		"v: run //app:sync /*":    "run //app:sync /*",
		"v: Zoë’s “note”":         "Zoë’s “note”",
		"v:\n- a - b\n- '“c”'":    []any{"a - b", "“c”"},
		"v: {a<<: {b: null}}":     map[string]any{"a<<": map[string]any{"b": nil}},
		`{"v": 1e3}`:              1000.0,
		`{"v": true /* on */}`:    true,
		`{"v": "// \u2028 /**/"}`: "// \u2028 /**/",
	} {
		var got map[string]any
		assert.NoError(t, Decode("f", []byte(text), &got), text)
		assert.Equal(t, map[string]any{"v": want}, got, text)
	}
}

func TestWhatWouldBeMisreadIsRefused(t *testing.T) {
	for _, c := range [][2]string{
		{"driver: “Zoë”", "1:9: curly quotes"},
		{"{\"driver\": \"a\",\n “load”: 1}", "2:2: curly quotes"},
		{"driver: Zoë // on Mondays", "1:9: a comment begins with #"},
		{"{driver: Zoë /* on Mondays */}", "1:10: a comment begins with #"},
		{"// a van\ndriver: Zoë", "1:1: a comment begins with #"},
		{"// é\n{\"load\": 1 // half\n \"driver\": \"a\"}", `3:2: invalid character '"' after object`},
		{"/* é */ {\"lode\": 1}", `1:10: unknown field of the file: "lode"`},
		{"extra:\n\u00a0\u00a0a: 1", "2:1: the line has a no-break"},
		{"driver: a\u200b", "1:9: the line has a no-break or invisible space"},
		{"load: 1\n\x1a", "2:1: there is an invisible character"},
		{"l\x00o\x00a\x00d\x00", "1:2: the file is not UTF-8"},
		{`driver: "C:\Users\zoe"`, `1:14: in double quotes, write each backslash as \\`},
		{"driver: 'Zoë\nload: 1\n", "1:9: found unexpected end"},
		{"crates:\n  - a\n\t- b", "3:1: the line is indented with a tab"},
		{"crates:\n- a\n  - b", "2:3: the next item is indented further"},
		{"extra: {n:1}", "1:9: put a space after the colon"},
		{"extra: {n: 1,000}", "1:17: 000 has no value"},
		{"extra: {zip: 01234}", "1:14: zip begins with 0"},
		{"extra: {id: 123456789012345678901}", "1:13: id is not a finite number"},
		{"{\"load\": 1,\n\"load\": 2}", "2:1: load is given twice, first on line 1"},
		{"extra: &a {n: 1}\ntrailer: {<<: *a, <<: *a}", "2:19: << is given twice"},
		{"load: 1\n---\n---\nload: 2", "4:1: a second document"},
		{`{"extra": ` + strings.Repeat("[", 20_000), "1:10010: nested deeper"},
	} {
		assert.ErrorContains(t, Decode("van.yaml", []byte(c[0]), new(van)), "van.yaml:"+c[1], "%.60s", c[0])
	}
}
