//go:build release

package release

import (
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
)

// Type-checking from source takes seconds, where compiling for another platform takes minutes.
func TestReleaseTypeChecksOnEveryPlatform(t *testing.T) {
	promised := map[string][]string{"windows/amd64": {"./proxy/...", "./fakeserver/..."}}
	for platform := range strings.FieldsSeq(regexp.MustCompile(`PLATFORMS := (.*)`).FindStringSubmatch(read(t, "Makefile"))[1]) {
		promised[platform] = []string{"./..."}
	}
	delete(promised, runtime.GOOS+"/"+runtime.GOARCH)
	for platform, patterns := range promised {
		t.Run(platform, func(t *testing.T) {
			t.Parallel()
			system, architecture, _ := strings.Cut(platform, "/")
			loaded, err := packages.Load(&packages.Config{
				Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedTypes | packages.NeedSyntax,
				Dir:  root,
				Env:  append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture),
			}, patterns...)
			require.NoError(t, err)
			require.NotEmpty(t, loaded)
			for pkg := range packages.Postorder(loaded) {
				assert.Empty(t, pkg.Errors, pkg.PkgPath)
			}
		})
	}
}
