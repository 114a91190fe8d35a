package report

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/internal/shell"
)

const (
	// progressInterval is how long a check runs before a terminal shows it, and how often its line is drawn again.
	progressInterval = 500 * time.Millisecond
	// logInterval is the time between lines where there is no terminal.
	logInterval = 30 * time.Second
)

// Meter shows the progress of long checks: on one line of a terminal, or as a line now and then in a log.
type Meter struct {
	w     io.Writer
	width func() int // nil for a log

	mu      sync.Mutex
	visible bool
	// The last sample, from which the next takes its rate.
	name string
	last checker.Progress
	at   time.Time
}

// NewMeter returns a meter on a terminal, whose width may change.
func NewMeter(w io.Writer, width func() int) *Meter { return &Meter{w: w, width: width} }

// NewLogMeter returns a meter that only adds whole lines.
func NewLogMeter(w io.Writer) *Meter { return &Meter{w: w, at: time.Now()} }

// Update shows the progress of the check with that name.
func (m *Meter) Update(name string, p checker.Progress) { m.update(name, p, time.Now()) }

func (m *Meter) update(name string, p checker.Progress, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.width == nil {
		if now.Sub(m.at) >= logInterval {
			fmt.Fprintf(m.w, "still checking %s (%s)\n", shell.Printable(name), describe(p, ", ", 0))
			m.at = now
		}
		return
	}
	if name == m.name {
		elapsed := now.Sub(m.at)
		if elapsed < progressInterval {
			return
		}
		var rate int64
		if p.Engine == m.last.Engine {
			rate = int64(float64(p.States-m.last.States) / elapsed.Seconds())
		}
		line := describe(p, ": ", rate) + "  " + shell.Printable(name)
		// A line that wrapped could not be erased.
		fmt.Fprintf(m.w, "\r%.*s\x1b[K", max(m.width()-1, 1), line)
		m.visible = true
	}
	m.name, m.last, m.at = name, p, now
}

// describe gives the engine and its phase, then the separator and the figures. rate is in states a second, if above 0.
func describe(p checker.Progress, separator string, rate int64) string {
	doing := string(p.Engine)
	if p.Phase != "" {
		doing = strings.TrimPrefix(doing+", "+p.Phase, ", ")
	}
	if p.Fraction > 0 {
		doing += fmt.Sprintf(" at %d%%", int(100*p.Fraction))
	}
	var figures []string
	if p.States > 0 {
		figures = append(figures, humanize.Comma(p.States)+" states")
	}
	if rate > 0 {
		figures = append(figures, humanize.Comma(rate)+"/s")
	}
	if p.Runs > 0 {
		figures = append(figures, runs(p.Runs))
	}
	return doing + separator + strings.Join(append(figures, humanize.IBytes(uint64(p.Memory))), ", ")
}

// Print erases the meter's line, and writes text to w, which may be the same terminal.
func (m *Meter) Print(w io.Writer, text string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.visible {
		fmt.Fprint(m.w, "\r\x1b[K")
		m.visible = false
	}
	_, err := io.WriteString(w, text)
	return err
}
