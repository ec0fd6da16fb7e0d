package cli

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/report"
)

// progress tells of results as they come. On a terminal it also keeps a status line below them.
type progress struct {
	terminal report.Terminal
	live     bool
	began    time.Time
	stop     func() // removes the status line for good

	mu            sync.Mutex
	show          func(report.Result) bool
	waiting       []string
	total, failed int
}

const eraseLine = "\r\x1b[K"

func startProgress(terminal report.Terminal) *progress {
	p := &progress{terminal: terminal, live: terminalWidth(terminal.Out) > 0, began: time.Now(), stop: func() {}}
	if !p.live {
		return p
	}
	p.stop = p.every(100*time.Millisecond, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.draw(p.status(time.Since(p.began)))
	})
	return p
}

// every calls show at each interval, until stop, which removes the status line.
func (p *progress) every(interval time.Duration, show func()) (stop func()) {
	stopped := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
				show()
			case <-stopped:
				p.erase()
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		showing.Wait()
	})
}

// expect begins a round of scenarios. Those that show accepts get a line each.
func (p *progress) expect(list []*scenarios.Scenario, show func(report.Result) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.show, p.total, p.failed, p.waiting = show, len(list), 0, nil
	for _, s := range list {
		p.waiting = append(p.waiting, s.Name)
	}
}

func (p *progress) done(r report.Result) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = slices.DeleteFunc(p.waiting, func(name string) bool { return name == r.Scenario })
	if r.Fails() {
		p.failed++
	}
	if p.show(r) {
		p.erase()
		p.terminal.Line(r)
	}
}

// say writes a line above the status line.
func (p *progress) say(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	fmt.Fprintln(p.terminal.Out, line)
}

func (p *progress) erase() {
	if p.live {
		fmt.Fprint(p.terminal.Out, eraseLine)
	}
}

// draw cuts the status to fit, since a line that wrapped could not be erased. The caller holds p.mu.
func (p *progress) draw(status string) {
	fmt.Fprint(p.terminal.Out, eraseLine+fit(status, terminalWidth(p.terminal.Out)-1))
}

func fit(text string, width int) string { return text[:max(0, min(len(text), width))] }

// status is ASCII, so that its length is its width.
func (p *progress) status(elapsed time.Duration) string {
	text := "checking the set-up"
	if p.total > 0 {
		text = fmt.Sprintf("%d/%d done", p.total-len(p.waiting), p.total)
	}
	if p.failed > 0 {
		text += fmt.Sprintf(", %d failed", p.failed)
	}
	if len(p.waiting) > 0 {
		text += ", waiting for " + strings.Join(p.waiting[:min(len(p.waiting), 8)], ", ")
	}
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, report.Printable(fmt.Sprintf("%5.1f s  %s", elapsed.Seconds(), text)))
}
