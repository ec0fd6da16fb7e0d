package cli

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/deadzone/deadzone/scenarios"
)

// validator checks YAML against the printed schema, with an independent implementation of JSON Schema.
func validator(t *testing.T, format string) func(text []byte) error {
	var printed bytes.Buffer
	cmd := schemaCommand()
	cmd.SetArgs([]string{format})
	cmd.SetOut(&printed)
	require.NoError(t, cmd.Execute())
	document, err := jsonschema.UnmarshalJSON(&printed)
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", document))
	schema, err := compiler.Compile("schema.json")
	require.NoError(t, err)
	return func(text []byte) error {
		var tree any
		require.NoError(t, yaml.Unmarshal(text, &tree))
		asJSON, err := json.Marshal(tree)
		require.NoError(t, err)
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		require.NoError(t, err)
		return schema.Validate(value)
	}
}

func TestTheScenarioSchemaFitsTheCatalog(t *testing.T) {
	validate := validator(t, "scenario")
	files, _ := fs.Glob(scenarios.Files, "*/*.yaml")
	require.NotEmpty(t, files)
	for _, file := range files {
		text, err := scenarios.Files.ReadFile(file)
		require.NoError(t, err)
		assert.NoError(t, validate(text), file)
	}
	assert.Error(t, validate([]byte("steps: [{fault: {do: drop-replay}}]")))
	assert.Error(t, validate([]byte("steps: [{wrte: a}]")))
}

func TestTheConfigSchemaFitsTheExamples(t *testing.T) {
	validate := validator(t, "config")
	files, _ := filepath.Glob("../../examples/*/deadzone.yaml")
	require.NotEmpty(t, files)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.NoError(t, validate(text), file)
	}
	assert.Error(t, validate([]byte("client: {level: total}")))
	assert.Error(t, validate([]byte("known_failures: {lost-ack: {onse: why}}")))
}
