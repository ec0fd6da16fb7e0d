package release

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/specimens/clients"
	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/suites/adapter"
)

// TestMain lets the test binary stand in for the reader's adapter.
func TestMain(m *testing.M) {
	name := os.Getenv("DEADZONE_SPECIMEN")
	if name == "" {
		os.Exit(m.Run())
	}
	client, err := clients.Open(name, nil)
	if err == nil {
		err = adapter.Serve(context.Background(), os.Stdin, os.Stdout, client)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// shell is a reader's terminal: an empty folder, with deadzone on PATH.
type shell struct {
	*testing.T
	dir, bin string
	moved    []string // pairs of a port in the docs and the one in use
}

func newShell(t *testing.T) *shell {
	s := &shell{T: t, dir: t.TempDir(), bin: t.TempDir()}
	require.NoError(t, os.Symlink(testenv.Deadzone(t), filepath.Join(s.bin, "deadzone")))
	return s
}

func (s *shell) command(line string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), "sh", "-c", line)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + s.bin + ":" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir()}
	return cmd
}

func (s *shell) run(line string) string {
	s.Helper()
	output, err := s.command(line).CombinedOutput()
	require.NoError(s, err, "%s\n%s", line, output)
	return string(output)
}

var (
	loopbackPort = regexp.MustCompile(`(?:127\.0\.0\.1|localhost)(:\d+)`)
	listenField  = regexp.MustCompile(`("listen": ?"127\.0\.0\.1):\d+`)
)

func onFreePorts(text string) string { return listenField.ReplaceAllString(text, "$1:0") }

// start runs a server on free ports until the test ends.
func (s *shell) start(line string) {
	usual := map[string][]string{"proxy": {":8474"}, "serve": {":8080"}, "fake": {":8480", ":8481"}}[strings.Fields(line)[1]]
	require.NotEmpty(s, usual, line)
	cmd := s.command("exec " + line + strings.Join([]string{" --port 0", " --control-port 0"}[:len(usual)], "") + " 2>&1")
	stdout, err := cmd.StdoutPipe()
	require.NoError(s, err)
	require.NoError(s, cmd.Start())
	s.Cleanup(func() { _ = cmd.Wait() }) // the test's context kills it
	for lines := bufio.NewScanner(stdout); len(usual) > 0; {
		require.True(s, lines.Scan(), "%s ended", line)
		if port := loopbackPort.FindStringSubmatch(lines.Text()); port != nil {
			s.moved, usual = append(s.moved, usual[0], port[1]), usual[1:]
		}
	}
}

// onItsPorts points text at the servers that the shell has started.
func (s *shell) onItsPorts(text string) string { return strings.NewReplacer(s.moved...).Replace(text) }

// curl calls a server that the block has started, and no other.
func (s *shell) curl(line string) {
	testenv.Program(s, "curl")
	require.Contains(s, s.moved, loopbackPort.FindStringSubmatch(line)[1], line)
	s.run(s.onItsPorts(onFreePorts(line)) + " --fail-with-body")
}

// notRun are the lines that only have their flags checked.
var notRun = regexp.MustCompile(strings.Join([]string{
	`^deadzone (run|certify.*|explore.*|run deadzone-found)$`, // slow, and run by their commands' own tests
	`--page|--host 0\.0\.0\.0`,                                // they need a browser, or leave loopback
	`^deadzone serve resolve ID`,                              // it needs a notification's id
}, "|"))

var remark = regexp.MustCompile(` +# .*`)

func lines(block string) []string {
	return strings.Split(remark.ReplaceAllString(strings.ReplaceAll(block, "\\\n", ""), ""), "\n")
}

func TestShellBlocksRun(t *testing.T) {
	eachBlock(t, "sh", func(t *testing.T, block string) {
		s := newShell(t)
		if strings.Contains(block, "--config deadzone.yaml") {
			save(t, s.dir, "deadzone.yaml", "client: {command: deadzone adapter, level: retry-safe}")
		}
		for _, line := range lines(block) {
			switch server, inBackground := strings.CutSuffix(line, " &"); {
			case strings.HasPrefix(line, "cd "):
				return // what follows belongs to a folder of the checkout
			case strings.HasPrefix(line, "curl "):
				s.curl(line)
			case !strings.HasPrefix(line, "deadzone ") || notRun.MatchString(line):
				continue
			case inBackground:
				s.start(server)
			default:
				s.run(line)
			}
			t.Log("ran:", line)
		}
	})
}

// quoted lists every line of a block and every span of code in a page.
func quoted(t *testing.T, page string) (code []string) {
	for _, block := range fence.FindAllStringSubmatch(read(t, page), -1) {
		code = append(code, lines(block[2])...)
	}
	for _, span := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(prose(t, page), -1) {
		code = append(code, span[1])
	}
	return code
}

var longFlag = regexp.MustCompile(`--[a-z][a-z-]*`)

// flags gives each command's flags, from its help.
func flags(t *testing.T) map[string][]string {
	s, byCommand := newShell(t), map[string][]string{}
	for _, command := range regexp.MustCompile(`(?m)^  ([a-z]+)  `).FindAllStringSubmatch(s.run("deadzone --help"), -1) {
		_, listed, _ := strings.Cut(s.run("deadzone "+command[1]+" --help"), "\nFlags:")
		byCommand[command[1]] = longFlag.FindAllString(listed, -1)
	}
	require.Contains(t, byCommand, "run")
	return byCommand
}

func TestTheManualAndTheHelpHaveTheSameFlags(t *testing.T) {
	t.Parallel()
	byCommand := flags(t)
	var offered, documented []string
	for _, names := range byCommand {
		offered = append(offered, names...)
	}
	invocation := regexp.MustCompile(`^(?:\w+=\S+ |Again: )?deadzone ([a-z]+)`)
	for _, page := range pages(t) {
		for _, code := range quoted(t, page) {
			used := longFlag.FindAllString(code, -1)
			documented = append(documented, used...)
			if command := invocation.FindStringSubmatch(strings.TrimSpace(code)); command != nil {
				assert.Subset(t, byCommand[command[1]], append(used, "--help"), "%s: %s", page, code)
			} else if strings.HasPrefix(code, "--") && !strings.HasSuffix(code, "…") {
				assert.Subset(t, offered, used, "%s: %s", page, code)
			}
		}
	}
	for _, name := range offered {
		assert.True(t, name == "--help" || slices.Contains(documented, name), "no page mentions %s", name)
	}
}

func TestMakeTargetsAndTestedPackagesExist(t *testing.T) {
	makefile := read(t, "Makefile")
	target, variable, folder := regexp.MustCompile(`^make ([a-z-]+)`), regexp.MustCompile(` ([A-Z_]+)=`), regexp.MustCompile(`[ =']\./([\w/]*)`)
	for _, page := range pages(t) {
		for _, code := range quoted(t, page) {
			if name := target.FindStringSubmatch(code); name != nil {
				assert.True(t, strings.Contains(makefile, "\n"+name[1]+":"), "%s: %s", page, code)
				for _, name := range variable.FindAllStringSubmatch(code, -1) {
					assert.True(t, strings.Contains(makefile, name[1]), "%s: %s", page, code)
				}
			} else if !strings.HasPrefix(code, "go test ") {
				continue
			}
			for _, name := range folder.FindAllStringSubmatch(code, -1) {
				assert.DirExists(t, filepath.Join(root, name[1]), "%s: %s", page, code)
			}
		}
	}
}

func TestTheReadmesFailureIsRealOutput(t *testing.T) {
	t.Parallel()
	sample := regexp.MustCompile("(?s)```\n(FAIL .*?Again: (.*?)\n)```").FindStringSubmatch(read(t, "README.md"))
	require.NotNil(t, sample)
	self, err := os.Executable()
	require.NoError(t, err)
	s := newShell(t)
	save(t, s.bin, "node", fmt.Sprintf("#!/bin/sh\nDEADZONE_SPECIMEN=new-key-per-attempt exec '%s'\n", self))
	output := s.run(sample[2] + "; test $? = 1")

	// Times and keys differ from run to run, and a busy machine may add a line.
	varying := regexp.MustCompile(` *\d+ ms|key \w+…`)
	for line := range strings.Lines(varying.ReplaceAllString(sample[1], "")) {
		assert.Contains(t, varying.ReplaceAllString(output, ""), line)
	}
}
