package main

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"
)

type order struct {
	ID   string `json:"id"`
	SKU  string `json:"sku"`
	Note string `json:"note"`
	User string `json:"user"`
	At   time.Time
}

// usedKey is what a retry is answered from.
type usedKey struct {
	Key, Fingerprint string
	Reply            reply
}

// entry is one line of the journal, and so one atomic commit.
type entry struct {
	Order   *order            `json:",omitempty"`
	Key     *usedKey          `json:",omitempty"`
	Delete  string            `json:",omitempty"` // an order's id
	Notices map[string]string `json:",omitempty"` // by SKU
}

// journal is the specimen's database: a file that replicas append to in turn.
type journal struct {
	mu      sync.Mutex
	file    *os.File
	orders  []order
	keys    []usedKey
	notices map[string]string
}

func openJournal(dir string) *journal {
	file, err := os.OpenFile(filepath.Join(dir, "journal"), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	must(err)
	return &journal{file: file, notices: map[string]string{}}
}

// transact runs f with the journal up to date and to itself.
func (j *journal) transact(f func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	must(syscall.Flock(int(j.file.Fd()), syscall.LOCK_EX))
	unread, err := io.ReadAll(j.file)
	must(err)
	for line := range bytes.Lines(unread) {
		// A line that a kill tore was never committed.
		if e := (entry{}); json.Unmarshal(line, &e) == nil {
			j.remember(e)
		}
	}
	f()
	must(syscall.Flock(int(j.file.Fd()), syscall.LOCK_UN))
}

// commit is for use inside transact.
func (j *journal) commit(e entry) {
	line, err := json.Marshal(e)
	must(err)
	_, err = j.file.Write(append([]byte("\n"), line...))
	must(err)
	j.remember(e)
}

// remember takes in an entry without storing it.
func (j *journal) remember(e entry) {
	if e.Delete != "" {
		j.orders = slices.DeleteFunc(j.orders, func(o order) bool { return o.ID == e.Delete })
	}
	if e.Order != nil {
		j.orders = append(j.orders, *e.Order)
	}
	if e.Key != nil {
		j.keys = append(j.keys, *e.Key)
	}
	for sku, state := range e.Notices {
		j.notices[sku] = state
	}
}

// version counts the orders for a SKU.
func (j *journal) version(sku string) (n int) {
	for _, o := range j.orders {
		if o.SKU == sku {
			n++
		}
	}
	return n
}
