package proxy

import (
	"container/heap"
	"errors"
	"os"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A watcher is told of a descriptor's epoll events.
type watcher interface {
	ready(events uint32)
}

// Events name a watch and not a descriptor, whose number may have been reused
// by the time that the event is handled.
const (
	timerWatch = iota
	firstWatch
)

// A loop is a goroutine that waits on an epoll set. Its alarms share one
// timerfd, which keeps time to microseconds where Go's timers round to a millisecond.
type loop struct {
	epoll, timer int

	mu        sync.Mutex // taken after a conn's lock
	watchers  map[int32]watcher
	lastWatch int32
	alarms    alarms
	armed     time.Time
	stopping  bool
}

func newLoop() (*loop, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create", err)
	}
	l := &loop{epoll: epoll, watchers: map[int32]watcher{}}
	if l.timer, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC); err == nil {
		// Edge-triggered, the timer never has to be read: setting it again clears it.
		err = unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, l.timer, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: timerWatch})
	}
	if err != nil {
		l.close()
		return nil, os.NewSyscallError("timerfd", err)
	}
	return l, nil
}

func (l *loop) run() {
	events, n := make([]unix.EpollEvent, 128), 0
	for scheduled := time.Now(); ; {
		// A goroutine that never reschedules is preempted every 10 ms, and each
		// time the runtime's monitor goes back to waking every 20 µs.
		if time.Since(scheduled) > 5*time.Millisecond {
			runtime.Gosched()
			scheduled = time.Now()
		}
		n = l.wait(events, n > 1)
		for _, event := range events[:n] {
			if event.Fd == timerWatch {
				if !l.ringAlarms() {
					return
				}
				continue
			}
			l.mu.Lock()
			w := l.watchers[event.Fd]
			l.mu.Unlock()
			if w != nil {
				w.ready(event.Events)
			}
		}
	}
}

// wait sleeps as a last resort, since being woken costs more than relaying a
// message. A busy loop first lets the peers that it has just woken answer.
func (l *loop) wait(events []unix.EpollEvent, busy bool) int {
	n := l.poll(events)
	if n <= 0 && busy {
		_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
		n = l.poll(events)
	}
	for n <= 0 {
		var err error
		if n, err = unix.EpollWait(l.epoll, events, -1); err != nil && !errors.Is(err, unix.EINTR) {
			panic(os.NewSyscallError("epoll_wait", err)) // only if our descriptor was closed under us
		}
	}
	return n
}

func (l *loop) poll(events []unix.EpollEvent) int {
	n, _, _ := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(l.epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0)
	return int(n)
}

func (l *loop) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopping = true
	l.arm(time.Now())
}

func (l *loop) close() {
	unix.Close(l.timer)
	unix.Close(l.epoll)
}

func (l *loop) watch(fd int, events uint32, w watcher) (int32, error) {
	l.mu.Lock()
	for l.lastWatch++; l.lastWatch == timerWatch || l.watchers[l.lastWatch] != nil; {
		l.lastWatch++
	}
	id := l.lastWatch
	l.watchers[id] = w
	l.mu.Unlock()
	return id, os.NewSyscallError("epoll_ctl", unix.EpollCtl(l.epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: events, Fd: id}))
}

func (l *loop) rewatch(fd int, id int32, events uint32) {
	_ = unix.EpollCtl(l.epoll, unix.EPOLL_CTL_MOD, fd, &unix.EpollEvent{Events: events, Fd: id}) // cannot fail for a watched descriptor
}

// forget drops a watch whose descriptor is being closed, which takes it out of the epoll set.
func (l *loop) forget(id int32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.watchers, id)
}

func (l *loop) load() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.watchers)
}

// setAlarm sets, moves or, given the zero time, cancels an alarm.
func (l *loop) setAlarm(a *alarm, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !a.at.IsZero() {
		heap.Remove(&l.alarms, a.index)
	}
	if a.at = at; at.IsZero() {
		return
	}
	heap.Push(&l.alarms, a)
	if l.armed.IsZero() || at.Before(l.armed) {
		l.arm(at)
	}
}

// ringAlarms rings those that are due, and reports whether the loop goes on.
func (l *loop) ringAlarms() bool {
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.alarms) > 0 && !l.alarms[0].at.After(now) {
		due := heap.Pop(&l.alarms).(*alarm)
		due.at = time.Time{}
		l.mu.Unlock()
		due.ring()
		l.mu.Lock()
	}
	l.armed = time.Time{}
	if len(l.alarms) > 0 {
		l.arm(l.alarms[0].at)
	}
	return !l.stopping
}

func (l *loop) arm(at time.Time) {
	l.armed = at
	wait := max(time.Until(at), 1) // zero would disarm it
	_ = unix.TimerfdSettime(l.timer, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(wait))}, nil)
}

type alarm struct {
	ring  func()
	at    time.Time // zero unless it is in the heap
	index int
}

// alarms is a heap, soonest first.
type alarms []*alarm

func (h alarms) Len() int           { return len(h) }
func (h alarms) Less(i, j int) bool { return h[i].at.Before(h[j].at) }

func (h alarms) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *alarms) Push(a any) {
	a.(*alarm).index = len(*h)
	*h = append(*h, a.(*alarm))
}

func (h *alarms) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return a
}
