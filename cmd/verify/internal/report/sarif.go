package report

import (
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/internal/shell"
)

const sarifVersion = "2.1.0"

// These types are the part of SARIF 2.1.0 that the report uses.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		ColumnKind  string            `json:"columnKind"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		URI     string      `json:"informationUri"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID      string    `json:"id"`
		Short   sarifText `json:"shortDescription"`
		Full    sarifText `json:"fullDescription"`
		Help    sarifText `json:"help"`
		HelpURI string    `json:"helpUri"`
	}
	sarifInvocation struct {
		Successful    bool                `json:"executionSuccessful"`
		Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotification struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		Rule         string            `json:"ruleId"`
		Level        string            `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    []sarifLocation   `json:"locations"`
		Related      []sarifLocation   `json:"relatedLocations,omitempty"`
		CodeFlows    []sarifCodeFlow   `json:"codeFlows,omitempty"`
		Fingerprints sarifFingerprints `json:"partialFingerprints"`
	}
	sarifFingerprints struct {
		LineHash string `json:"primaryLocationLineHash"`
		Case     string `json:"case/v1"`
	}
	sarifCodeFlow struct {
		ThreadFlows []sarifThreadFlow `json:"threadFlows"`
	}
	sarifThreadFlow struct {
		Steps []sarifStep `json:"locations"`
	}
	sarifStep struct {
		Location sarifLocation `json:"location"`
		Order    int           `json:"executionOrder"`
	}
	sarifLocation struct {
		ID       int `json:"id,omitempty"`
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region sarifRegion `json:"region"`
		} `json:"physicalLocation"`
		Message sarifText `json:"message,omitzero"`
	}
	sarifRegion struct {
		Line      int `json:"startLine"`
		Column    int `json:"startColumn"`
		EndLine   int `json:"endLine"`
		EndColumn int `json:"endColumn"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

// GitHub refuses a file that goes past its limits.
const (
	maxSARIFResults = 24_999
	// maxSARIFLocations is for one result. A longer flow keeps its end, where the violation is.
	maxSARIFLocations = 1000
	// maxSARIFSteps, over all results, keeps the file well under 10 MB when it is compressed. Later results have no flow.
	maxSARIFSteps = 100_000
)

// SARIF writes a result for each case that did not pass, each error, each warning and each hunt that found nothing. Files
// are named from root.
func SARIF(w io.Writer, r *suite.Results, root, release string) error {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	run.Tool.Driver = sarifDriver{Name: "Fencepost", Version: release, URI: projectURI}
	for _, rule := range rules {
		page := projectURI + "/blob/main/docs/" + rule.page + ".md"
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{
			ID: rule.id, Short: sarifText{rule.short}, Full: sarifText{rule.full}, Help: sarifText{rule.help + " See " + page}, HelpURI: page,
		})
	}
	invocation := sarifInvocation{Successful: len(r.Errors) == 0 && !r.Interrupted}
	notify := func(level, text string) {
		invocation.Notifications = append(invocation.Notifications, sarifNotification{level, sarifMessage(text)})
	}
	b, leftOut := sarifBuilder{sources: newSources(r, root), alerts: map[[3]string]bool{}}, 0
	for _, f := range findings(r) {
		switch {
		case len(f.places) == 0:
			notify(f.level, f.message)
		case len(run.Results) < maxSARIFResults:
			run.Results = append(run.Results, b.result(f))
		default:
			leftOut++
		}
	}
	if leftOut > 0 {
		notify("warning", fmt.Sprintf("%d more results are left out, since GitHub would refuse the file; --json has them all", leftOut))
	}
	run.Invocations = []sarifInvocation{invocation}
	return writeJSON(w, sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: sarifVersion, Runs: []sarifRun{run}})
}

// sarifBuilder makes the results of one file.
type sarifBuilder struct {
	sources *sources
	steps   int
	// alerts holds the rule, file and hash of each result so far, which are what GitHub tells alerts apart by.
	alerts map[[3]string]bool
}

func (b *sarifBuilder) result(f finding) sarifResult {
	result := sarifResult{
		Rule: f.rule, Level: f.level, Message: sarifMessage(f.message), Locations: []sarifLocation{b.location(f.places[0])},
		Fingerprints: sarifFingerprints{LineHash: b.lineHash(f), Case: fmt.Sprintf("%x", sha256.Sum256([]byte(f.identity)))},
	}
	for i, p := range f.places[1:min(len(f.places), maxSARIFLocations)] {
		related := b.location(p)
		related.ID = i + 1
		result.Related = append(result.Related, related)
		// Viewers show only the related locations that the message links to.
		if related.ID < maxAnnotations {
			name := fmt.Sprintf("line %d", p.line)
			if p.file != f.places[0].file {
				name += " of " + escapeLinkText(shell.Printable(filepath.Base(p.file)))
			}
			result.Message.Text += fmt.Sprintf("\nSee also [%s](%d).", name, related.ID)
		}
	}
	// Viewers show the flows of threads apart, and it is the interleaving that matters: so all steps are in one.
	var flow sarifThreadFlow
	for i, step := range f.steps {
		if i >= len(f.steps)-maxSARIFLocations && b.steps < maxSARIFSteps {
			flow.Steps = append(flow.Steps, sarifStep{Location: b.location(step), Order: i + 1})
		}
	}
	if b.steps += len(flow.Steps); len(flow.Steps) > 0 {
		result.CodeFlows = []sarifCodeFlow{{ThreadFlows: []sarifThreadFlow{flow}}}
	}
	return result
}

// lineHash is the hash of the finding's line. If that is unknown, or another result of the rule has it, the finding's
// identity is mixed in.
func (b *sarifBuilder) lineHash(f finding) string {
	file := b.sources.file(f.places[0].file)
	hash := file.lineHash(f.places[0].line)
	for hash == "" || b.alerts[[3]string{f.rule, file.uri, hash}] {
		digest := sha256.Sum256([]byte(hash + f.identity))
		hash = fmt.Sprintf("%x:1", digest[:8])
	}
	b.alerts[[3]string{f.rule, file.uri, hash}] = true
	return hash
}

func (b *sarifBuilder) location(p place) sarifLocation {
	file := b.sources.file(p.file)
	location := sarifLocation{Message: sarifMessage(shell.Printable(p.text))}
	location.Physical.Artifact.URI, location.Physical.Region = file.uri, file.region(p.line, p.column)
	return location
}

// escapeSARIF keeps "data[0](1)" from being read as a link, and "{0}" as a placeholder.
var escapeSARIF = strings.NewReplacer("](", `\](`, "{", "{{", "}", "}}").Replace

var escapeLinkText = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}").Replace

func sarifMessage(text string) sarifText { return sarifText{escapeSARIF(text)} }
