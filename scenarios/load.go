package scenarios

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deadzone/deadzone/scenarios/strictyaml"
)

// Files holds the catalog, one file a scenario, under client/ and server/.
//
//go:embed client/*.yaml server/*.yaml
var Files embed.FS

// Parse reads one scenario. file is its name in errors, and the default of its name.
func Parse(file string, data []byte) (*Scenario, error) {
	s := new(Scenario)
	if err := strictyaml.Decode(file, data, s); err != nil {
		return nil, err
	}
	return s.finish(file)
}

// Load reads the scenario in a file.
func Load(file string) (*Scenario, error) {
	s := new(Scenario)
	if err := strictyaml.DecodeFile(file, s); err != nil {
		return nil, err
	}
	return s.finish(file)
}

func (s *Scenario) finish(file string) (*Scenario, error) {
	s.Name = cmp.Or(s.Name, stem(file))
	s.About = strings.TrimSpace(s.About)
	s.Subject = cmp.Or(s.Subject, Client)
	s.Level = cmp.Or(s.Level, RetrySafe)
	if _, err := s.Plan(); err != nil {
		return nil, err
	}
	return s, nil
}

func stem(file string) string {
	return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
}

// builtInPrefix marks the position of a catalog scenario, which is in no file of the user's.
const builtInPrefix = "catalog:"

// Source is the argument that selects s again: its file, or its name if it is in the catalog.
func (s *Scenario) Source() string {
	if s.At.File == "" || strings.HasPrefix(s.At.File, builtInPrefix) {
		return s.Name
	}
	return s.At.File
}

// Among reports whether args ask for s itself, rather than as part of a folder or the catalog.
func (s *Scenario) Among(args []string) bool { return slices.Contains(args, s.Source()) }

// Subjects lists the ends that are under test, given which are the user's own: both if neither is.
func Subjects(client, server bool) []Subject {
	switch {
	case client && !server:
		return []Subject{Client}
	case server && !client:
		return []Subject{Server}
	}
	return []Subject{Client, Server}
}

func catalogFiles() []string {
	files, _ := fs.Glob(Files, "*/*.yaml") // the pattern is valid
	return files
}

func builtIn(file string) *Scenario {
	data, _ := Files.ReadFile(file)
	s, err := Parse(builtInPrefix+file, data)
	if err != nil {
		panic(err) // a test loads the whole catalog
	}
	return s
}

// Names lists the catalog's scenarios.
func Names() []string {
	var names []string
	for _, file := range catalogFiles() {
		names = append(names, stem(file))
	}
	return names
}

// Catalog returns the built-in scenarios of the given subjects, or of both, by
// subject, level and name.
func Catalog(subjects ...Subject) []*Scenario {
	var catalog []*Scenario
	for _, file := range catalogFiles() {
		if len(subjects) == 0 || slices.Contains(subjects, Subject(path.Dir(file))) {
			catalog = append(catalog, builtIn(file))
		}
	}
	slices.SortFunc(catalog, func(a, b *Scenario) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), a.Level.Rank()-b.Level.Rank(), cmp.Compare(a.Name, b.Name))
	})
	return catalog
}

// Select finds scenarios by catalog name, file or folder. One that is selected
// twice is returned once.
func Select(args ...string) ([]*Scenario, error) {
	var selected []*Scenario
	byName := map[string]*Scenario{}
	for _, arg := range args {
		found, err := find(arg)
		if err != nil {
			return nil, err
		}
		for _, s := range found {
			switch first := byName[s.Name]; {
			case first == nil:
				byName[s.Name] = s
				selected = append(selected, s)
			case filepath.Clean(first.At.File) != filepath.Clean(s.At.File):
				return nil, s.At.Errorf("the name %s is already taken by %s", s.Name, first.At.File)
			}
		}
	}
	return selected, nil
}

func find(arg string) ([]*Scenario, error) {
	if i := slices.Index(Names(), arg); i >= 0 {
		return []*Scenario{builtIn(catalogFiles()[i])}, nil
	}
	info, err := os.Stat(arg)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !isYAML(arg) && !strings.ContainsRune(arg, filepath.Separator):
		return nil, strictyaml.Unknown("scenario", arg, Names())
	case err != nil:
		return nil, err
	case info.IsDir():
		return loadFolder(arg)
	}
	s, err := Load(arg)
	return []*Scenario{s}, err
}

func isYAML(file string) bool {
	ext := strings.ToLower(filepath.Ext(file))
	return ext == ".yaml" || ext == ".yml"
}

// loadFolder passes over hidden files, installed packages and the config, which may sit among scenarios.
func loadFolder(dir string) ([]*Scenario, error) {
	var found []*Scenario
	err := fs.WalkDir(os.DirFS(dir), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		passOver := file != "." && strings.HasPrefix(name, ".") || name == "node_modules" || stem(name) == "deadzone" && !entry.IsDir()
		if passOver && entry.IsDir() {
			return fs.SkipDir
		}
		if passOver || entry.IsDir() || !isYAML(name) {
			return nil
		}
		s, err := Load(filepath.Join(dir, file))
		found = append(found, s)
		return err
	})
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s holds no .yaml or .yml scenario", dir)
	}
	return found, err
}
