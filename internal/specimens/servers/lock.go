package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// lock takes a key's lock, which is the kernel's and so dies with the process.
// unlock is nil if the key is busy; told to leak, it leaves the key busy for ever.
func (s *server) lock(key string) (unlock func(leak bool), waited bool) {
	if s.has(checkThenInsert) {
		return func(bool) {}, false
	}
	if s.has(lockPerProcess) {
		key += fmt.Sprint(os.Getpid())
	}
	path := filepath.Join(s.dir, fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
	file, err := os.Create(path + ".lock")
	must(err)
	if waited = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil; waited {
		if s.has(busyIs409, busyIs503) {
			file.Close()
			return nil, false
		}
		must(syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	}

	// A claim is an "in progress" row, which outlives the process that made it.
	claim := path + ".claim"
	if info, err := os.Stat(claim); err == nil && (!s.has(lockExpires) || time.Since(info.ModTime()) < lockTime) {
		file.Close()
		return nil, false
	}
	if s.has(lockExpires, lockOutlives, hangUpKeepsLock, halfKeepsLock) {
		must(os.WriteFile(claim, []byte("in progress"), 0o600))
	}
	return func(leak bool) {
		if !leak {
			os.Remove(claim)
		}
		file.Close()
	}, waited
}
