package strictyaml

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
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
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":            clean,
		"BOM":              "\uFEFF" + clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":           utf16,
		"no last newline":  strings.TrimSuffix(clean, "\n"),
		"comments":         "# a van\n---\n" + strings.ReplaceAll(clean, "\n", "  # note\n\n") + "...\n",
		"directive":        "%YAML 1.2\n---\n" + clean,
		"quoted numbers":   strings.NewReplacer("14", `"14"`, "0.5", "'0.5'", "true", `"true"`).Replace(clean),
		"yes":              strings.ReplaceAll(clean, "true", "Yes"),
		"unquoted digits":  strings.ReplaceAll(clean, "'007'", "007"),
		"anchor and merge": "driver: Zoë 李\nchilled: true\nload: 0.5\ncrates:\n  - &first {label: '007', count: 14, colour: red}\n  - label: b\n    <<: *first\n",
		"JSON":             `{"driver":"Zo\u00eb 李","chilled":true,"load":0.5,"crates":[{"label":"007","count":14,"colour":"red"},{"label":"b","count":14,"colour":"red"}]}`,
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
		"driver: *nobody":                   `van.yaml:1:9: no anchor &nobody`,
		"driver: !env NAME":                 `van.yaml:1:9: the tag !env has no meaning here`,
		"driver: a\n---\ndriver: b":         `van.yaml:3:1: a second document`,
		"trailer: big":                      `van.yaml:1:10: trailer takes fields`,
		"crates: [a":                        `van.yaml:1:`,
		"trailer:\n\tdriver: a":             `van.yaml:2:1: the line is indented with a tab`,
		"```yaml\ndriver: a\n```":           `van.yaml:1:1: this line is a Markdown code fence`,
		"driver:\u00a0a\nload: 1":           `the line has a no-break space`,
		"driver: Zo\xeb":                    `van.yaml: the file is not UTF-8`,
		"trailer: &self\n  trailer: *self":  `nested deeper than the limit`,
		"extra: " + strings.Repeat("[", 99): `nested deeper than the limit`,
		strings.Repeat("#", MaxSize+1):      `larger than the limit of 1 MB`,
	} {
		assert.ErrorContains(t, Decode("van.yaml", []byte(text), new(van)), want, "%.60s", text)
	}
}

func TestAForgottenColonDoesNotPrintACredential(t *testing.T) {
	var headers map[string]string
	assert.EqualError(t, Decode("h.yaml", []byte("Authorization Bearer s3cret:"), &headers), "h.yaml:1:30: Authorization has no value")
}

func TestAliasesCannotBlowUp(t *testing.T) {
	text := "extra:\n  l0: &l0 [x, x, x, x, x, x, x, x, x, x]\n"
	for level := 1; level < 12; level++ {
		text += fmt.Sprintf("  l%d: &l%[1]d [%s]\n", level, strings.Repeat(fmt.Sprintf("*l%d, ", level-1), 9)+"x")
	}
	assert.ErrorContains(t, Decode("van.yaml", []byte(text), new(van)), "aliases expand to more than the limit")
}

func TestLongListsAreNotDeepOrEmpty(t *testing.T) {
	for _, text := range []string{
		"extra:\n  list:\n" + strings.Repeat("  -\n", 2*MaxDepth),
		"crates:\n" + strings.Repeat("- &c\n  label: a # note\n  count:\n    1\n- {label: b, count: 1}\n- {}\n- *c\n", 2*MaxEmpties),
		"extra:\n  list:\n" + strings.Repeat("  - a:\n    - b\n    c: []\n    d: null\n", 2*MaxEmpties),
	} {
		assert.NoError(t, Decode("van.yaml", []byte(text), new(van)), "%.60s", text)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(clean)
	f.Add("extra: &a {b: [*a, !!str 1, |\n  x\n]}\ntrailer: {<<: [*a]}")
	f.Fuzz(func(t *testing.T, text string) {
		if err := Decode("van.yaml", []byte(text), new(van)); err != nil {
			require.True(t, strings.HasPrefix(err.Error(), "van.yaml:"), err)
		}
	})
}
