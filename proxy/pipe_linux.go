package proxy

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	pipeSize = 1 << 20
	// maxPipes bounds a proxy's extra descriptors. Links that find no pipe copy instead.
	maxPipes = 32
)

// A pipe holds spliced bytes in the kernel. It belongs to one socket for as
// long as it holds any.
type pipe struct {
	pool      *pipePool
	r, w      int
	source    *nativeSocket
	held      int
	abandoned bool
}

func (p *pipe) fill(from int) (int, unix.Errno) {
	n, errno := splice(from, p.w, pipeSize)
	p.account(n)
	return n, errno
}

func (p *pipe) drain(to, size int) (int, unix.Errno) {
	n, errno := splice(p.r, to, size)
	p.account(-n)
	return n, errno
}

func (p *pipe) read(size int) []byte {
	data := make([]byte, size)
	if p.abandoned {
		p.account(-size)
		return data // the link has ended, and will discard it
	}
	if n, err := unix.Read(p.r, data); n != size {
		panic(os.NewSyscallError("short read from a pipe of our own", err))
	}
	p.account(-size)
	return data
}

// abandon gives up on some of the bytes, which makes the rest unreachable.
func (p *pipe) abandon(size int) {
	p.abandoned = true
	p.account(-size)
}

func (p *pipe) account(change int) {
	if p.held += change; p.held > 0 {
		return
	}
	if p.source.pipe == p {
		p.source.pipe = nil
	}
	p.source = nil
	p.pool.put(p)
}

func (p *pipe) close() {
	unix.Close(p.r)
	unix.Close(p.w)
}

func splice(from, to, size int) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(unix.SYS_SPLICE, uintptr(from), 0, uintptr(to), 0, uintptr(size), unix.SPLICE_F_MOVE|unix.SPLICE_F_NONBLOCK)
	return max(int(n), 0), errno
}

type pipePool struct {
	mu    sync.Mutex
	idle  []*pipe
	count int // pipes in existence, and those that the system refused
}

// get returns nil when there is no pipe to be had.
func (pool *pipePool) get(source *nativeSocket) *pipe {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if last := len(pool.idle) - 1; last >= 0 {
		p := pool.idle[last]
		pool.idle, p.source = pool.idle[:last], source
		return p
	}
	if pool.count == maxPipes {
		return nil
	}
	pool.count++
	var ends [2]int
	if unix.Pipe2(ends[:], unix.O_NONBLOCK|unix.O_CLOEXEC) != nil {
		return nil
	}
	p := &pipe{pool: pool, r: ends[0], w: ends[1], source: source}
	if _, err := unix.FcntlInt(uintptr(p.w), unix.F_SETPIPE_SZ, pipeSize); err != nil {
		p.close() // past the user's quota, and a small pipe is slower than copying
		return nil
	}
	return p
}

func (pool *pipePool) put(p *pipe) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if p.abandoned {
		p.close()
		pool.count--
	} else {
		pool.idle = append(pool.idle, p)
	}
}

func (pool *pipePool) close() {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	for _, p := range pool.idle {
		p.close()
	}
	pool.idle = nil
}
