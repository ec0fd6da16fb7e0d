//go:build soak

package release

import (
	"debug/buildinfo"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSoakEveryArchiveHoldsItsPlatformsCommand(t *testing.T) {
	repo, env := publish(t)
	run(t, repo, env, "make", "dist")
	dist := filepath.Join(repo, "dist")
	assert.Equal(t, 4, strings.Count(run(t, dist, nil, "shasum", "-a", "256", "-c", "SHA256SUMS"), ": OK"))
	for _, system := range []string{"linux", "darwin"} {
		for _, architecture := range []string{"amd64", "arm64"} {
			name := "deadzone-v0.0.1-" + system + "-" + architecture
			run(t, dist, nil, "tar", "-xzf", name+".tar.gz")
			assert.FileExists(t, filepath.Join(dist, name, "LICENSE"))
			info, err := buildinfo.ReadFile(filepath.Join(dist, name, "deadzone"))
			require.NoError(t, err)
			assert.Subset(t, info.Settings, []debug.BuildSetting{{Key: "GOOS", Value: system}, {Key: "GOARCH", Value: architecture}, {Key: "CGO_ENABLED", Value: "0"}})
		}
	}
}
