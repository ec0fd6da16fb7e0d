//go:build release || soak

package release

import (
	"path/filepath"
	"testing"
)

const module = "github.com/deadzone/deadzone"

// publish commits the working tree to a repository of its own, and returns that
// and an environment in which the go command finds the module there. Other
// modules come from this machine's cache, so nothing leaves the machine.
func publish(t *testing.T) (repo string, env []string) {
	repo = t.TempDir()
	run(t, repo, nil, "git", "init", "-q")
	run(t, root, []string{"GIT_DIR=" + filepath.Join(repo, ".git"), "GIT_WORK_TREE=."}, "git", "add", "-A")
	run(t, repo, nil, "sh", "-c", "git -c user.name=test -c user.email=test@localhost commit -qm release && git tag v0.0.1 && git reset -q --hard")
	run(t, repo, nil, "go", "mod", "download")
	return repo, []string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repo + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module, "GIT_ALLOW_PROTOCOL=file",
		"GOPRIVATE=" + module, "GOSUMDB=off", "GOPROXY=file://" + run(t, "", nil, "go", "env", "GOMODCACHE") + "/cache/download",
		"GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw -trimpath -buildvcs=false", "CGO_ENABLED=0",
	}
}
