package strictyaml

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testinput"
)

// An error lies within the file, and how the file was saved changes nothing.
func FuzzDecode(f *testing.F) {
	f.Add(clean)
	f.Add("extra: &a {b: [*a, !!str 1]}\ntrailer: {<<: [*a]}\ndriver: |\n  x\n")
	f.Add("// a van\n{\"crates\": [{\"count\": 1 /* one */},], \"extra\": {\"n\": 1e3}}")
	f.Fuzz(func(t *testing.T, text string) {
		var want van
		wantErr := Decode("van.yaml", []byte(text), &want)
		if wantErr != nil {
			testinput.RequirePlaced(t, wantErr, "van.yaml", text)
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\ufeff") {
			return
		}
		var got van
		err := Decode("van.yaml", []byte(testinput.PowerShell(t, text)), &got)
		require.Equal(t, fmt.Sprint(wantErr), fmt.Sprint(err))
		require.Equal(t, want, got)
	})
}

// JSON, with or without comments, has the value that encoding/json finds in it.
func FuzzDecodeJSON(f *testing.F) {
	f.Add(`{"a":[1,-2,1.50,1E+3,true,null,"\/ \ud83d\ude00 // /*"],"<<":{"":{}},"b: c":[[]]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var want any
		var indented bytes.Buffer
		if json.Indent(&indented, []byte(text), "", "\t") != nil || json.Unmarshal([]byte(text), &want) != nil || !utf8.ValidString(text) {
			return
		}
		for _, saved := range []string{text, strings.ReplaceAll(indented.String(), "\n", " // \"é\n/* ] */")} {
			var got, respelt any
			if err := Decode("f.json", []byte(saved), &got); err != nil {
				require.Regexp(t, "given twice|fits in 64 bits|the limit", err.Error())
				return
			}
			again, err := json.Marshal(got)
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(again, &respelt))
			require.Equal(t, want, respelt)
		}
	})
}
