//go:build linux

package limits

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// inPayload begins a scenario whose one write sets whatever follows.
const inPayload = "steps:\n- write:\n   name: a\n   set:\n"

// fill makes a file of up to size bytes: head, as many items as fit, and tail. A ¤ in item is its number.
func fill(size int, head, item, tail string) string {
	var text strings.Builder
	text.WriteString(head)
	for n := 0; ; n++ {
		next := strings.ReplaceAll(item, "¤", fmt.Sprint(n))
		if text.Len()+len(next)+len(tail) > size {
			return text.String() + tail
		}
		text.WriteString(next)
	}
}

// stairs is mappings nested depth deep by indentation, the last with no value yet.
func stairs(depth int) (text string) {
	for n := range depth {
		text += strings.Repeat(" ", 4+n) + "k:\n"
	}
	return text
}

// awkward is legal YAML that is hard on a parser, at any size.
var awkward = map[string]func(size int) string{
	"a block list":      func(n int) string { return fill(n, inPayload+"    x:\n", "    - 1\n", "") },
	"a flow list":       func(n int) string { return fill(n, inPayload+"    x: [", "1, ", "1]") },
	"a flow mapping":    func(n int) string { return fill(n, inPayload+"    x: {", "k¤: 1, ", "z: 1}") },
	"a plain scalar":    func(n int) string { return fill(n, inPayload+"    x: ", "word ", "") },
	"a quoted scalar":   func(n int) string { return fill(n, inPayload+`    x: "`, `a\n  \u00e9`, `"`) },
	"a block scalar":    func(n int) string { return fill(n, inPayload+"    x: |\n", "     a\n", "") },
	"many anchors":      func(n int) string { return fill(n, inPayload+"    x:\n", "    - &a¤ 1\n    - *a¤\n", "") },
	"one anchor reused": func(n int) string { return fill(n, inPayload+"    x:\n", "    - &a 1\n    - *a\n", "") },
	"comments":          func(n int) string { return fill(n, inPayload+"    x: 1\n", "# c\n", "") },
	"many steps": func(n int) string {
		return fill(n, "steps:\n", "- write: w¤\n- wait: {write: w#, until: applied}\n", "")
	},
	"deep indentation": func(n int) string { return fill(n, inPayload+stairs(55), strings.Repeat(" ", 60)+"- 1\n", "") },
	"long names":       func(n int) string { return fill(n, inPayload+"    "+strings.Repeat("k", 490)+": [", "100, ", "1]") },
	"block mappings": func(n int) string {
		return fill(n, inPayload+"    x:\n", fill(24_000, "    -\n", "     k¤: 1\n", ""), "")
	},
	"one wide mapping": func(n int) string { return fill(n, inPayload, "    k¤: 1\n", "") },
	"JSON on one line": func(n int) string {
		return fill(n, `{"steps": [{"write": {"name": "a", "set": {`, `"é¤": [1], /**/ `, "}}}]}")
	},
	"deep JSON": func(n int) string {
		return fill(n, `{"steps": [{"write": {"name": "a", "set": {"x": `+strings.Repeat("[", 55), "1,\n", strings.Repeat("]", 55)+"}}}]}")
	},
}

func list(t *testing.T, scenario string) outcome {
	return run(t, capped(t, map[string]string{"s.yaml": scenario}, "list", "s.yaml"))
}

func TestAwkwardFilesJustUnderTheLimitAreRead(t *testing.T) {
	for _, name := range []string{"one wide mapping", "one anchor reused", "a plain scalar", "deep indentation", "JSON on one line"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			read := list(t, awkward[name](mib))
			assert.Zero(t, read.status, read.output)
			read.within(t, 400)
		})
	}
}

func TestScenariosPastALimitAreRefused(t *testing.T) {
	const size = mib / 4
	laughs := inPayload + "    l0: &l0 [x, x, x, x, x, x, x, x, x, x]\n"
	for n := range 12 {
		laughs += fmt.Sprintf("    l%d: &l%[1]d [%sx]\n", n+1, strings.Repeat(fmt.Sprintf("*l%d, ", n), 9))
	}
	long := strings.Repeat("k", size/2)
	for name, c := range map[string]struct{ text, want string }{
		"brackets":        {fill(size, "steps: ", "[", ""), "nested deeper than the limit of 64"},
		"JSON brackets":   {fill(size, `{"steps": `, "[", ""), "nested deeper than the limit of 64"},
		"dashes":          {fill(size, "steps:\n", "- ", ""), "nested deeper than the limit of 64"},
		"indentation":     {inPayload + stairs(600), "nested deeper than the limit of 64"},
		"an alias cycle":  {inPayload + "    x: &x [*x]", "nested deeper than the limit of 64"},
		"aliased values":  {laughs, "limit of 500000 values"},
		"merged fields":   {fill(size, fill(size/2, inPayload+"    x: &x {", "k¤: 1, ", "z: 1}\n    <<: ["), "*x, ", "*x]"), "limit of 500000 values"},
		"aliased text":    {fill(size, inPayload+"    x: &x "+long+"\n    y: [", "*x, ", "1]"), "limit of 16 Mi?B of text"},
		"a count":         {"steps: [write: {name: w, count: 2000000000}]", "limit of 100000 steps"},
		"a repeat":        {"steps: [repeat: {times: 2000000000, steps: [look]}]", "limit of 100000 steps"},
		"repeated bursts": {fill(size, "subject: server\nsteps:\n- repeat: {times: 90000, steps: [burst: [", "a, ", "a]]}"), "limit of 100000 steps"},
		"pad":             {"steps: [write: {name: a, pad: 2000000000}]", "limit of 32 Mi?B"},
		"payloads":        {"steps: [write: {name: w, count: 9000, pad: 30000000}]", "limit of 256 Mi?B"},
		"copies":          {"subject: server\nsteps: [burst: [{write: a, copies: 257}]]", "limit of 256"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			list(t, c.text).refused(t, `^deadzone: s\.yaml:\d+:\d+: .*`+c.want, 200)
		})
	}
}

func TestAHugeFileIsRefusedUnread(t *testing.T) {
	for command, want := range map[string]string{
		"list":                           "limit of 1 MiB",
		"run --config":                   "limit of 1 MiB",
		"fake --port 0 --control-port 0": "limit of 1 MiB",
		"proxy --port 0 --config":        "limit of 1 MiB",
		"report":                         "at most 256 MiB",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			cmd := capped(t, map[string]string{"huge": ""}, append(strings.Fields(command), "huge")...)
			require.NoError(t, os.Truncate(filepath.Join(cmd.Dir, "huge"), 4096*mib))
			run(t, cmd).refused(t, "^deadzone: huge: .*"+want, 100)
		})
	}
}

func TestAReportThatNeverEndsIsRefused(t *testing.T) {
	t.Parallel()
	run(t, capped(t, nil, "report", "/dev/zero")).refused(t, "at most 256 MiB", 400)
}

func TestTooManyShardsAreRefused(t *testing.T) {
	t.Parallel()
	run(t, capped(t, nil, "run", "--shard", "1/1001")).refused(t, "at most 1000", 100)
	files := map[string]string{"run.json": `{"format":1,"results":[],"shards":[{"index":1,"of":1001}]}`}
	run(t, capped(t, files, "report", "run.json")).refused(t, "no shard 1/1001: .*at most 1000", 100)
}
