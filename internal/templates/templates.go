// Package templates holds the files that `deadzone init` starts a project with.
package templates

import (
	"embed"
	"io/fs"
	"path"
	"strings"
	"text/template"
)

//go:embed files
var files embed.FS

// Workflow is where the CI workflow goes.
const Workflow = ".github/workflows/deadzone.yml"

// Kinds lists the templates.
func Kinds() []string { return []string{"node", "python", "go", "server"} }

// Render returns the files of one of Kinds, by path. version is the deadzone
// that the workflow installs, as `go install` takes it.
func Render(kind, version string) (map[string]string, error) {
	rendered := map[string]string{}
	own := path.Join("files", kind)
	if err := fs.WalkDir(files, own, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := files.ReadFile(file)
		rendered[strings.TrimPrefix(file, own+"/")] = string(text)
		return err
	}); err != nil {
		return nil, err
	}
	sources, data := map[string]string{Workflow: "workflow.yml"}, map[string]string{"Kind": kind, "Version": version}
	if rendered["deadzone.yaml"] == "" {
		sources["deadzone.yaml"] = "client.yaml"
	}
	for file, source := range sources {
		// The usual braces mean something to both deadzone.yaml and GitHub.
		t, err := template.New(source).Delims("<%", "%>").ParseFS(files, "files/"+source)
		if err != nil {
			return nil, err
		}
		var text strings.Builder
		if err := t.Execute(&text, data); err != nil {
			return nil, err
		}
		rendered[file] = text.String()
	}
	return rendered, nil
}
