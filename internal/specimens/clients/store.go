package clients

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/deadzone/deadzone/suites/adapter"
)

type state int

const (
	pending state = iota
	attention
	gone // sent, undone or, by a bug, lost
)

// record is one write in the queue.
type record struct {
	ID, Key, Label, User string
	Entity, Type         string
	Payload              json.RawMessage
	Version              *int64
	OwnVersions          []int64
	After                []string
	Delete               bool

	State      state
	Attempts   int
	Busy       bool
	Unanswered bool      // its last attempt
	Due        time.Time // by the wall clock, which may jump
	Delay      time.Duration
	Made       int64 // the version of the entity that it made
	Conflicts  []adapter.Conflict
}

// store is a file with a line for each change to a record. It needs no lock,
// since appends are atomic, so a frozen instance cannot hold another up. It
// needs no fsync either: scenarios kill processes, not machines.
type store struct {
	file    *os.File
	read    int64
	records []*record // oldest first
	byID    map[string]*record
}

func openStore(dir string) (*store, error) {
	file, err := os.OpenFile(filepath.Join(dir, "queue.jsonl"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	s := &store{file: file, byID: map[string]*record{}}
	s.catchUp()
	return s, nil
}

// put stores r as it is now.
func (s *store) put(r record) {
	must(s.file.Write(append(must(json.Marshal(r)), '\n')))
	s.catchUp()
}

// catchUp reads the lines that any instance has added.
func (s *store) catchUp() {
	added := must(io.ReadAll(io.NewSectionReader(s.file, s.read, 1<<40)))
	for line := range bytes.Lines(added[:bytes.LastIndexByte(added, '\n')+1]) {
		s.read += int64(len(line))
		r := new(record)
		if json.Unmarshal(line, r) != nil {
			continue // a kill tore it
		}
		if known := s.byID[r.ID]; known != nil {
			*known = *r
		} else {
			s.byID[r.ID], s.records = r, append(s.records, r)
		}
	}
}

func (s *store) where(match func(*record) bool) []*record {
	return slices.DeleteFunc(slices.Clone(s.records), func(r *record) bool { return !match(r) })
}

func (s *store) in(state state) []*record {
	return s.where(func(r *record) bool { return r.State == state })
}

func (s *store) drop(records ...*record) {
	for _, r := range records {
		r.State = gone
		s.put(*r)
	}
}

// must crashes the specimen, which a scenario reports as an error and never as a verdict.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
