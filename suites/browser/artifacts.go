package browser

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/mxschmitt/playwright-go"

	"github.com/deadzone/deadzone/suites"
)

func (p *profile) startTrace() error {
	if p.client.artifacts == "" {
		return nil
	}
	return p.context.Tracing().Start(playwright.TracingStartOptions{
		Name: new(fmt.Sprintf("%s-%d", p.name, p.launches)), Title: new(p.place.Scenario), Snapshots: new(true),
	})
}

// SaveArtifacts writes a screenshot of the scenario's first open tab, and its Playwright trace.
func (c *client) SaveArtifacts(place suites.Place) ([]string, error) {
	c.mu.Lock()
	p := c.profiles[place.Dir]
	c.mu.Unlock()
	if p == nil || c.artifacts == "" {
		return nil, nil
	}
	if err := makeIgnoredDir(c.artifacts); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), endWait, errors.New("the browser does not answer"))
	defer cancel()
	return unlessDone(ctx, func() ([]string, error) { return p.save(filepath.Join(c.artifacts, url.PathEscape(place.Scenario))) })
}

// makeIgnoredDir keeps a folder that it makes out of the user's commits.
func makeIgnoredDir(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o644)
}

func (p *profile) save(stem string) (saved []string, err error) {
	p.mu.Lock()
	browser, tabs := p.context, slices.Clone(p.tabs)
	p.mu.Unlock()
	keep := func(path string, failure error) {
		if failure == nil {
			saved = append(saved, path)
		} else {
			err = errors.Join(err, fmt.Errorf("%s: %s", path, firstLine(failure)))
		}
	}
	if path := stem + ".png"; len(tabs) > 0 {
		_, failure := tabs[0].page.Screenshot(playwright.PageScreenshotOptions{Path: &path, Timeout: new(5000.0)})
		keep(path, failure)
	}
	switch path := stem + ".trace.zip"; {
	case p.place.Disturbed:
		// Playwright would export only the last launch, but it has written out each of them.
		if browser != nil {
			p.shut()
		}
		keep(path, zipDir(path, p.driver.tracesDir(p.name)))
	case browser != nil:
		keep(path, browser.Tracing().Stop(path))
	}
	return saved, err
}

func zipDir(path, dir string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(file)
	files := os.DirFS(dir)
	// Not AddFS, since Playwright cannot unpack an entry that is a folder.
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		packed, err := archive.Create(name)
		if err == nil {
			_, err = packed.Write(content)
		}
		return err
	})
	return errors.Join(err, archive.Close(), file.Close())
}
