package outbox

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// lease is the right to send one user's writes. The store names its holder, and
// every transaction of a drain checks that name. Signs of life go through a file
// of that name instead, so that an idle holder never takes the store's lock: the
// file is locked until the process dies, and touched until it freezes.
type lease struct {
	name string
	file *flock.Flock
}

func leasePath(dir, name string) string { return filepath.Join(dir, "lease-"+filepath.Base(name)) }

func newLease(dir string) (*lease, error) {
	name := rand.Text()
	l := &lease{name: name, file: flock.New(leasePath(dir, name))}
	return l, l.file.Lock()
}

// renew reports false once a successor has removed the file. After any other
// failure the lease stands until somebody takes it.
func (l *lease) renew() bool {
	return !errors.Is(os.Chtimes(l.file.Path(), time.Time{}, time.Now()), fs.ErrNotExist)
}

// drop cannot usefully fail: a file that is left unlocked is a lapsed lease too.
func (l *lease) drop() {
	_ = l.file.Close()
	_ = os.Remove(l.file.Path())
}

// leaseWatch follows somebody else's lease.
type leaseWatch struct {
	holder  string
	touched time.Time
	silent  int // polls since then
}

// lapsed reports whether the holder is dead, or has been silent for the whole
// lease. It compares no clocks, and counts polls rather than time, so a watcher
// that was itself asleep does not blame the holder.
func (w *leaseWatch) lapsed(dir, holder string, polls int) (bool, error) {
	path := leasePath(dir, holder)
	info, err := os.Stat(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist), ignoreMissing(err)
	}
	if holder != w.holder || !info.ModTime().Equal(w.touched) {
		*w = leaseWatch{holder: holder, touched: info.ModTime()}
	}
	probe := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	dead, err := probe.TryRLock()
	return dead || w.silent >= polls, ignoreMissing(err)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
