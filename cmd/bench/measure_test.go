package main

import "testing"

func TestParsesBothTools(t *testing.T) {
	spin, err := parseSpin([]byte("model=ring N=8 verdict=limit states=4970179 compile_s=1.00 search_s=12.99 peak_mb=788\n"))
	if want := (measurement{verdict: "limit", states: 4970179}); err != nil || spin != want {
		t.Errorf("parseSpin = %+v, %v; want %+v", spin, err, want)
	}
	ours, err := parseReport([]byte(`{"cases": [{"verdict": "race", "engine": "prove", "states": 7, "stats": {"prove.accesses": 3},
		"counterexample": {"steps": [{"line": 1}, {"line": 2}]}}]}`))
	if want := (measurement{verdict: "race", engine: "prove", states: 7, accesses: 3, steps: 2}); err != nil || ours != want {
		t.Errorf("parseReport = %+v, %v; want %+v", ours, err, want)
	}
	if got := ratio(3, ours, spin); got != "-" {
		t.Errorf("a run that hit its limit gave the ratio %s", got)
	}
	if _, err := parseReport([]byte(`{"errors": [{}], "cases": []}`)); err == nil {
		t.Error("a report with no case was measured")
	}
}
