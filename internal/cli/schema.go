package cli

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/scenarios/strictyaml"
	"github.com/deadzone/deadzone/suites/config"
)

var schemas = map[string]func(title string) map[string]any{
	"scenario": strictyaml.Schema[scenarios.Scenario],
	"config":   strictyaml.Schema[config.Config],
	"script":   strictyaml.Schema[scenarios.Script],
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema FORMAT",
		Short: "Print the JSON Schema of a file format, for an editor's completion",
		Example: `  deadzone schema config > deadzone.schema.json
  # then, on the first line of deadzone.yaml:
  # yaml-language-server: $schema=deadzone.schema.json`,
		ValidArgs: slices.Sorted(maps.Keys(schemas)),
		Args:      cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			schema := schemas[args[0]]
			if schema == nil {
				return strictyaml.Unknown("format", args[0], cmd.ValidArgs)
			}
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(schema("deadzone " + args[0]))
		},
	}
}
