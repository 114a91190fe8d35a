package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"flag"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/internal/shell"
	"github.com/fencepost/fencepost/protocol"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// results has an outcome of every kind. The name goes wherever a user's text can.
func results(name string) *suite.Results {
	file := "specs/" + name + ".star"
	at := func(line int, source string) counterexamples.Location {
		return counterexamples.Location{File: file, Line: line, Source: source}
	}
	put, read := at(12, "put("+name+", src, pe = 1)"), at(16, "read("+name+")")
	race := &counterexamples.Trace{
		Verdict: protocol.Race, Message: "race on " + name,
		Explanation: []counterexamples.Note{{Text: "a put writes " + name, At: put, Step: 1}, {Text: "pe1 reads it", At: read, Step: 2}},
		Steps: []counterexamples.Step{
			{Agent: "pe0.x0", Location: put, Text: "land in " + name, Mark: counterexamples.Conflicts},
			{Agent: "pe1", Location: read, Text: "read " + name, Mark: counterexamples.Violates},
		},
	}
	entry := func(line int, expect, verdict protocol.Verdict) suite.Entry {
		return suite.Entry{
			File: file, Line: line, Case: name + "_" + string(verdict), Params: map[string]json.RawMessage{"n": []byte("2")},
			Expect: []protocol.Verdict{expect}, Verdict: verdict, Passed: expect == verdict,
			Engine: checker.Search, States: 1234, Seconds: 0.25,
		}
	}
	passed, expected := entry(20, protocol.OK, protocol.OK), entry(21, protocol.Race, protocol.Race)
	raced, missed := entry(22, protocol.OK, protocol.Race), entry(23, protocol.Assertion, protocol.OK)
	unknown := entry(24, protocol.OK, protocol.Unknown)
	expected.Counterexample, raced.Counterexample = race, race
	raced.Defines, raced.Grade = map[string]string{"n": "2"}, &suite.Grade{Memory: "ptx", Also: []string{"sc"}, Summary: "also under sc"}
	raced.Command, raced.Saved = "verify "+shell.Quote(file)+" -D n=2", "counterexamples/"+name+".json"
	missed.Case, missed.Match, unknown.Reason = name+"_missed", name, "reached a limit in "+name
	hunted := entry(25, protocol.OK, protocol.Unknown)
	hunted.Case, hunted.Engine, hunted.Reason = name+"_hunted", checker.Sample, "hunted for 30s: sampled 1200 runs"
	hunted.Passed, hunted.Hunted, hunted.Hunt, hunted.Runs = true, true, 30, 1200
	return &suite.Results{
		Cases: []suite.Entry{passed, expected, raced, missed, unknown, hunted}, Seconds: 1.5,
		Errors:   []suite.Problem{{Message: "--case " + name + " matches no case"}, {File: file, Line: 3, Column: 5, Message: name, Case: name}},
		Warnings: []suite.Problem{{File: file, Line: 9, Column: 5, Message: "no case reaches this " + name}},
	}
}

func render(t *testing.T, r *suite.Results) map[string]string {
	root, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	formats := map[string]func(io.Writer) error{
		"report.json":     func(w io.Writer) error { return JSON(w, r) },
		"report.xml":      func(w io.Writer) error { return JUnit(w, r) },
		"report.sarif":    func(w io.Writer) error { return SARIF(w, r, root, "v1.2.3") },
		"annotations.txt": func(w io.Writer) error { return Annotations(w, r, root) },
		"report.txt": func(w io.Writer) error {
			for i := range r.Cases {
				fmt.Fprint(w, Text{}.Line(&r.Cases[i]))
			}
			fmt.Fprint(w, Errors(r.Errors))
			return Text{}.Conclusion(w, r)
		},
	}
	texts := map[string]string{}
	for name, write := range formats {
		var b strings.Builder
		if err := write(&b); err != nil {
			t.Fatal(name, err)
		}
		texts[name] = b.String()
	}
	return texts
}

func TestGoldenFiles(t *testing.T) {
	for name, got := range render(t, results("data")) {
		path := filepath.Join("testdata", name)
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(path); err != nil || got != string(want) {
			t.Errorf("%s differs (%v); go test -update rewrites it. Got:\n%s", path, err, got)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "<script>\"'&]]>\x1b[2J\u009b\u202e\x00\r\n::error::%0A,a: #?[x](1)"
	plain, texts := render(t, results("data")), render(t, results(hostile))

	for _, name := range []string{"report.txt", "annotations.txt", "report.xml", "report.sarif"} {
		if strings.ContainsAny(texts[name], "\x1b\u009b\u202e\x00\r") {
			t.Errorf("%s has a control character:\n%q", name, texts[name])
		}
		continued := strings.Count(texts[name], "\n  | ") // an error's further lines are marked as such
		if got, want := strings.Count(texts[name], "\n")-continued, strings.Count(plain[name], "\n"); got != want {
			t.Errorf("%s has %d lines, not %d:\n%s", name, got, want, texts[name])
		}
	}
	for line := range strings.Lines(texts["annotations.txt"]) {
		if properties, _, _ := strings.Cut(line[2:], "::"); !strings.Contains(properties, "title=") || strings.Count(properties, ",") > 3 {
			t.Errorf("text broke out of a property: %s", line)
		}
	}

	var report suite.Results
	if err := json.Unmarshal([]byte(texts["report.json"]), &report); err != nil || report.Cases[0].Case != hostile+"_ok" {
		t.Errorf("the JSON report does not read back: %v", err)
	}

	var junit struct {
		Cases []struct {
			Name string `xml:"name,attr"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal([]byte(texts["report.xml"]), &junit); err != nil || len(junit.Cases) != 8 ||
		junit.Cases[0].Name != shell.Printable(hostile)+"_ok" {
		t.Errorf("the JUnit report reads back as %+v, %v", junit, err)
	}

	var sarif sarifLog
	if err := json.Unmarshal([]byte(texts["report.sarif"]), &sarif); err != nil {
		t.Fatal(err)
	}
	race := sarif.Runs[0].Results[0]
	if uri, err := url.Parse(race.Locations[0].Physical.Artifact.URI); err != nil || uri.Path != "specs/"+hostile+".star" {
		t.Errorf("the SARIF location reads back as %v, %v", uri, err)
	}
	if strings.Contains(race.Message.Text, "[x](1)") {
		t.Errorf("text became a link: %s", race.Message.Text)
	}
}

func TestJUnitNamesAreUnique(t *testing.T) {
	r := &suite.Results{Errors: []suite.Problem{{File: "a", Line: 1, Message: "x"}, {File: "a", Line: 1, Message: "y"}, {}, {}}}
	for _, name := range []string{"c", "c #2", "c", "c", "c #3", "\n", `\n`, "error a:1"} {
		r.Cases = append(r.Cases, suite.Entry{File: "a", Case: name, Passed: true})
	}
	var junit junitReport
	if err := xml.Unmarshal([]byte(render(t, r)["report.xml"]), &junit); err != nil {
		t.Fatal(err)
	}
	names := map[[2]string]bool{}
	for _, s := range junit.Suites {
		for _, c := range s.Cases {
			names[[2]string{c.Class, c.Name}] = true
		}
	}
	if len(names) != len(r.Cases)+len(r.Errors) || !names[[2]string{"a", "c"}] {
		t.Errorf("the names are %v", names)
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		`déjà "vu" \n`: `déjà "vu" \n`, "a\x1b[0m\n": `a\x1b[0m\n`, "\xff\ufffd": "\\xff\ufffd", "\u202e": `\u202e`,
	} {
		if got := shell.Printable(text); got != want {
			t.Errorf("shell.Printable(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestFilesOutsideTheRootAreAbsolute(t *testing.T) {
	if got := newSources(&suite.Results{}, "/checkout").file("/elsewhere/a b.star").uri; got != "file:///elsewhere/a%20b.star" {
		t.Error(got)
	}
	if got := within("/checkout", "/checkout/specs/a.star"); got != "specs/a.star" {
		t.Error(got)
	}
}

func TestMeterShowsOnlyLongChecksAndErasesItself(t *testing.T) {
	var screen bytes.Buffer
	meter := NewMeter(&screen, func() int { return 50 })
	start := time.Now()
	sample := func(states int64, after time.Duration) {
		meter.update("a name too long for the line", checker.Progress{Engine: checker.Search, States: states, Memory: 3 << 20}, start.Add(after))
	}
	sample(1000, 0)
	sample(2000, progressInterval/2)
	if screen.Len() > 0 {
		t.Errorf("a short check was shown: %q", &screen)
	}
	sample(5000, 2*time.Second)
	if err := meter.Print(&screen, "done\n"); err != nil {
		t.Fatal(err)
	}
	if want := "\rsearch: 5,000 states, 2,000/s, 3.0 MiB  a name to\x1b[K\r\x1b[Kdone\n"; screen.String() != want {
		t.Errorf("got  %q\nwant %q", &screen, want)
	}
}

func TestMeterShowsThePhaseAndHowFarItHasCome(t *testing.T) {
	var screen bytes.Buffer
	meter, start := NewMeter(&screen, func() int { return 200 }), time.Now()
	meter.update("ring", checker.Progress{Engine: checker.Search, Phase: "pass 1", States: 9000}, start)
	meter.update("ring", checker.Progress{Engine: checker.Prove, Phase: "pass 2", Fraction: 0.379, States: 5000, Runs: 3}, start.Add(time.Second))
	meter.update("ring", checker.Progress{Engine: checker.Prove, Phase: "minimizing the trace"}, start.Add(2*time.Second))
	want := "\rprove, pass 2 at 37%: 5,000 states, 3 runs, 0 B  ring\x1b[K\rprove, minimizing the trace: 0 B  ring\x1b[K"
	if screen.String() != want {
		t.Errorf("got  %q\nwant %q", &screen, want)
	}
}

func TestALogGetsALineOfProgressNowAndThen(t *testing.T) {
	var log bytes.Buffer
	meter := NewLogMeter(&log)
	start := meter.at
	for second := range 89 {
		// Neither a new case nor a new engine may put the line off.
		progress := checker.Progress{Engine: []checker.Engine{checker.Search, checker.Sample}[second%2], States: int64(second) * 100, Memory: 3 << 20}
		meter.update(fmt.Sprintf("case\n%d", second/20), progress, start.Add(time.Duration(second)*time.Second))
	}
	want := "still checking case\\n1 (search, 3,000 states, 3.0 MiB)\nstill checking case\\n3 (search, 6,000 states, 3.0 MiB)\n"
	if log.String() != want {
		t.Errorf("got  %q\nwant %q", &log, want)
	}
}
