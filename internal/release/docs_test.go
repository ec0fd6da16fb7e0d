package release

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/deadzone/deadzone/proxy/api"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/scenarios/proxyconfig"
	"github.com/deadzone/deadzone/suites/config"
)

const root = "../.."

var fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, file))
	require.NoError(t, err)
	return string(text)
}

// files lists what the patterns match, from the root of the checkout.
func files(t *testing.T, patterns ...string) (found []string) {
	t.Helper()
	for _, pattern := range patterns {
		matches, err := fs.Glob(os.DirFS(root), pattern)
		require.NoError(t, err)
		require.NotEmpty(t, matches, pattern)
		found = append(found, matches...)
	}
	return found
}

func pages(t *testing.T) []string { return files(t, "*.md", "docs/*.md", "examples/README.md") }

// prose is a page without its code blocks.
func prose(t *testing.T, page string) string { return fence.ReplaceAllString(read(t, page), "") }

// eachBlock checks every code block in a language, in a subtest named for its place.
func eachBlock(t *testing.T, language string, check func(t *testing.T, block string)) {
	t.Parallel()
	found := false
	for _, page := range pages(t) {
		text := read(t, page)
		for _, at := range fence.FindAllStringSubmatchIndex(text, -1) {
			if text[at[2]:at[3]] == language {
				found = true
				t.Run(fmt.Sprintf("%s:%d", page, 1+strings.Count(text[:at[0]], "\n")), func(t *testing.T) {
					t.Parallel()
					check(t, text[at[4]:at[5]])
				})
			}
		}
	}
	require.True(t, found, "no block is in %s", language)
}

func save(t *testing.T, dir, name, text string) string {
	t.Helper()
	file := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(file, []byte(text), 0o700))
	return file
}

// anchors names a page's headings as GitHub does.
func anchors(t *testing.T, page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN_ -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(prose(t, page), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksResolve(t *testing.T) {
	relative := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	for _, page := range pages(t) {
		for _, link := range relative.FindAllStringSubmatch(prose(t, page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(filepath.Join(root, target)); assert.NoError(t, err, page) && link[2] != "" {
				assert.Contains(t, anchors(t, target), link[2], "%s links to %s", page, target)
			}
		}
	}
}

// A block in another language needs a test of its own. One with none is a sample of output.
func TestEveryBlockIsInALanguageThatIsTested(t *testing.T) {
	for _, page := range pages(t) {
		for _, opening := range regexp.MustCompile("(?m)^.*```.*").FindAllString(read(t, page), -1) {
			assert.Regexp(t, "^```(|sh|yaml|json|go|html|js|ts)$", opening, page)
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	for _, page := range files(t, "docs/*.md") {
		assert.True(t, strings.Contains(read(t, "README.md"), "]("+page+")"), page)
	}
}

func TestYAMLBlocksLoadAndScenariosPass(t *testing.T) {
	eachBlock(t, "yaml", func(t *testing.T, block string) {
		var top map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(block), &top))
		file := save(t, t.TempDir(), "block.yaml", block)
		switch {
		case top["steps"] != nil:
			newShell(t).run("deadzone run '" + file + "'")
		case top["faults"] != nil || top["canned"] != nil:
			_, err := scenarios.LoadScript(file)
			assert.NoError(t, err)
		case top["jobs"] != nil:
			checkActionInputs(t, block)
		default:
			_, err := config.Load(file)
			assert.NoError(t, err)
		}
	})
}

func checkActionInputs(t *testing.T, block string) {
	var action struct{ Inputs map[string]any }
	require.NoError(t, yaml.Unmarshal([]byte(read(t, "action.yml")), &action))
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct {
				Uses string
				With map[string]any
			}
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(block), &workflow))
	for _, job := range workflow.Jobs {
		for _, step := range job.Steps {
			if strings.Contains(step.Uses, "/deadzone@") {
				assert.Subset(t, slices.Collect(maps.Keys(action.Inputs)), slices.Collect(maps.Keys(step.With)))
			}
		}
	}
}

func TestJSONBlocksParseAndProxyConfigsLoad(t *testing.T) {
	eachBlock(t, "json", func(t *testing.T, block string) {
		require.NoError(t, json.Unmarshal([]byte(block), new(any)))
		if strings.HasPrefix(block, "[") {
			server := api.New(api.Options{})
			defer server.Close()
			assert.NoError(t, proxyconfig.Load(server, save(t, t.TempDir(), "proxies.json", onFreePorts(block))))
		}
	})
}

func TestGoBlocksAreExcerptsOfTests(t *testing.T) {
	words := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var tested string
	for _, file := range files(t, "internal/release/snippets_test.go", "suites/deadzonetest/deadzonetest_test.go", "reference/*/example_test.go", "*/example_test.go") {
		tested += words(read(t, file))
	}
	eachBlock(t, "go", func(t *testing.T, block string) {
		assert.True(t, strings.Contains(tested, words(block)), "no test holds this block; add it to snippets_test.go:\n%s", block)
	})
}
