package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/internal/shell"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	// Skipped counts the hunts that found nothing.
	Skipped int     `xml:"skipped,attr,omitempty"`
	Time    seconds `xml:"time,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string      `xml:"name,attr"`
	Class   string      `xml:"classname,attr"`
	File    string      `xml:"file,attr,omitempty"`
	Line    int         `xml:"line,attr,omitempty"`
	Time    seconds     `xml:"time,attr"`
	Skipped *junitSkip  `xml:"skipped"`
	Failure *junitFault `xml:"failure"`
	Error   *junitFault `xml:"error"`
}

type junitSkip struct {
	Message string `xml:"message,attr"`
}

type junitFault struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",cdata"`
}

// seconds are written without an exponent, which JUnit's schema does not allow.
type seconds float64

func (s seconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", float64(s)), nil }

// JUnit writes a test suite for each file. A wrong verdict is a failure; an unknown one is an error, not a skip,
// since it must not look like a pass. A hunt that found nothing is a skip, which viewers count apart and do not fail.
func JUnit(w io.Writer, r *suite.Results) error {
	report := junitReport{junitCounts: junitCounts{Name: "verify"}}
	suites := map[string]*junitSuite{}
	// Viewers show one of the tests that share a class and a name. This has the highest number that each has been given.
	numbers := map[[2]string]int{}
	add := func(c junitCase) {
		c.Name, c.File = shell.Printable(c.Name), shell.Printable(c.File)
		c.Class = cmp.Or(c.File, "verify")
		for first := [2]string{c.Class, c.Name}; numbers[[2]string{c.Class, c.Name}] > 0; {
			numbers[first]++
			c.Name = fmt.Sprintf("%s #%d", first[1], numbers[first])
		}
		numbers[[2]string{c.Class, c.Name}] = 1
		s := suites[c.Class]
		if s == nil {
			s = &junitSuite{junitCounts: junitCounts{Name: c.Class}}
			suites[c.Class] = s
			report.Suites = append(report.Suites, s)
		}
		s.Cases = append(s.Cases, c)
		s.count(c)
		report.count(c)
	}

	for i := range r.Cases {
		e := &r.Cases[i]
		c := junitCase{Name: cmp.Or(e.Name(), e.File), File: e.File, Line: e.Line, Time: seconds(e.Seconds)}
		if e.Hunted {
			c.Skipped = &junitSkip{Message: shell.Printable(e.Reason)}
		} else if !e.Passed {
			fault := &junitFault{Type: string(e.Verdict), Message: shell.Printable(headline(e)), Text: indent("", Text{}.details(e))}
			if e.Failed() {
				c.Failure = fault
			} else {
				c.Error = fault
			}
		}
		add(c)
	}
	for _, p := range r.Errors {
		fault := &junitFault{Type: "error", Message: shell.Printable(problemText(p)), Text: problemLine("error", p)}
		add(junitCase{Name: strings.TrimSpace("error " + p.Position()), File: p.File, Line: p.Line, Error: fault})
	}
	if r.Interrupted {
		add(junitCase{Name: "interrupted", Error: &junitFault{Type: "interrupted", Message: "the run was interrupted"}})
	}

	data, err := xml.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	return err
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	n.Time += c.Time
	if c.Skipped != nil {
		n.Skipped++
	}
	if c.Failure != nil {
		n.Failures++
	}
	if c.Error != nil {
		n.Errors++
	}
}
