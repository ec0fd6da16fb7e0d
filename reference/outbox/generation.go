package outbox

// A process that is frozen inside a write transaction keeps SQLite's lock, and
// nobody can take it away. So the others leave it behind: they mark the
// database's generation as retired, copy what was committed into the next
// generation, and go on there.
//
// The mark is made before the copy, and every transaction looks for it after it
// commits. No mark means that any future copy will include the commit. With a
// mark, the next generation says how many commits it inherited, and a
// transaction that missed the copy runs again. No step needs a lock, so whoever
// finds a move unfinished can finish it.

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	schemaVersion = 1
	databaseName  = "outbox.db"
)

//go:embed schema.sql
var schema string

func (s *store) folder(generation int) string {
	return filepath.Join(s.dir, fmt.Sprintf("store-%d", generation))
}

// mark outlives its generation, so that a late copy can never revive one.
func (s *store) mark(generation int) string { return s.folder(generation) + ".retired" }

func (s *store) isRetired(generation int) bool { return exists(s.mark(generation)) }

func (s *store) retire() error { return os.WriteFile(s.mark(s.generation), nil, 0o600) }

func (s *store) disconnect() error {
	db := s.db
	if db == nil {
		return nil
	}
	s.db = nil
	return db.close()
}

// connect makes s.db the current generation, building that if need be.
func (s *store) connect() error {
	for {
		for s.isRetired(s.generation) {
			_ = s.disconnect() // nothing in a retired generation is needed
			s.generation++
		}
		if s.db != nil {
			return nil
		}
		if err := s.openGeneration(); !s.isRetired(s.generation) {
			return err
		}
	}
}

func (s *store) openGeneration() error {
	folder := s.folder(s.generation)
	if !exists(folder) {
		// Losing the race to build it is as good as winning.
		if err := s.build(); err != nil && !exists(folder) {
			return err
		}
	}
	db, err := connect(filepath.Join(folder, databaseName), "mode=rw&_pragma=synchronous(FULL)&_pragma=temp_store(MEMORY)")
	if err != nil {
		return err
	}
	if err := s.checkSchema(db); err != nil {
		return errors.Join(err, db.close())
	}
	// Whoever built the generation may have died before its name reached the disk.
	if err := flushFolder(s.dir); err != nil {
		return errors.Join(err, db.close())
	}
	s.db = db
	s.sweep()
	return nil
}

// sweep removes the previous generation and abandoned drafts of this one. They
// only take up space, so it does not matter if it fails.
func (s *store) sweep() {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		path := filepath.Join(s.dir, entry.Name())
		if path == s.folder(s.generation-1) || strings.HasPrefix(entry.Name(), s.draftPrefix()) {
			_ = os.RemoveAll(path)
		}
	}
}

func (s *store) draftPrefix() string { return fmt.Sprintf("draft-%d-", s.generation) }

func (s *store) checkSchema(db *database) error {
	var version int
	switch err := db.scan("PRAGMA user_version", nil, &version); {
	case err != nil:
		return err
	case version > schemaVersion:
		return fmt.Errorf("%w: %s has schema version %d and this release reads %d; upgrade the application",
			ErrNewerSchema, s.dir, version, schemaVersion)
	case version != schemaVersion:
		return fmt.Errorf("outbox: the database in %s is not an outbox store", s.folder(s.generation))
	}
	return nil
}

// build makes the generation under a draft name and renames it into place, so
// that it appears whole or not at all. A rename onto a rival's folder fails.
func (s *store) build() error {
	draft, err := os.MkdirTemp(s.dir, s.draftPrefix())
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	path := filepath.Join(draft, databaseName)

	setUp := fmt.Sprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT;", schema, schemaVersion)
	if previous := s.generation - 1; previous > 0 {
		setUp = fmt.Sprintf("INSERT INTO retired SELECT %d, commits FROM totals;", previous)
		if err := execOn(filepath.Join(s.folder(previous), databaseName), "mode=rw", "VACUUM INTO ?", path); err != nil {
			return err
		}
	}
	if err := execOn(path, "_pragma=synchronous(OFF)&_pragma=journal_mode(MEMORY)", setUp+"PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	if err := errors.Join(flush(path, os.O_RDWR), flushFolder(draft)); err != nil {
		return err
	}
	return os.Rename(draft, s.folder(s.generation))
}

func execOn(path, params, query string, args ...any) error {
	db, err := connect(path, params)
	if err != nil {
		return err
	}
	return errors.Join(db.exec(query, args...), db.close())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func flush(path string, flag int) error {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func flushFolder(path string) error {
	if runtime.GOOS == "windows" { // which has no way to flush a folder
		return nil
	}
	return flush(path, os.O_RDONLY)
}
