package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// This file has the checks of a hundred thousand threads. Most of their specs are in the wider corpus.

const (
	corpus      = "../shared/next/"
	manyThreads = corpus + "deployed/many_threads"
)

// casesOf returns some cases of one spec, at one size.
func casesOf(spec, size, names string) (checks []check) {
	for name := range strings.FieldsSeq(names) {
		checks = append(checks, check{spec, name, size})
	}
	return checks
}

var specsAtScale = append(
	casesOf(manyThreads, "blocks=800", "map stride chunk sync handshake gridbar reverse transpose histogram race"),
	check{simple, "shipped_practical", simpleSize}, check{alltoall, "two_buffers", alltoallSize}, check{vllm, "volatile_middle", vllmSize},
)

// kernel is a harness with the size that its docstring gives, its first case, and those that are broken at that size.
type kernel struct{ spec, size, correct, broken string }

var kernels = []kernel{
	{"cuda/two_shot", "pes=8 blocks=36 threads=512", "shipped",
		"shipped_by_the_manual no_start volatile_middle no_block_barrier one_row_of_flags gather_other_block blocks_not_resident"},
	{"cuda/ll_ring", "pes=8 blocks=16 threads=512 slots=8", "shipped", "shipped_by_the_manual step_not_saved"},
	{"cuda/simple_ring", "pes=8 blocks=16 threads=544 slots=8 slice=2048 pieces=4", "shipped",
		"shipped_by_the_manual no_fence gpu_fence no_worker_barrier one_barrier_id"},
	{"cuda/lamport", "pes=8 blocks=16 threads=512", "shipped", "two_inboxes keeps_negative_zero polls_one_word_by_the_manual clears_this_size turns_early"},
	{"cuda/stream_k", "blocks=132 threads=256 tiles=56 depth=64", "shipped", "no_barrier volatile_semaphore not_reset waits_for_any blocks_not_resident"},
	{"hopper/async_stages", "blocks=108 threads=256 rows=32", "shipped", "waits_for_too_few barrier_before_wait no_empty_groups fetches_before_barrier"},
	{"hopper/bulk_pipeline", "blocks=132 threads=288 tiles=16", "shipped",
		"no_fence_before_release no_fence_before_store no_wait_for_store same_parity expects_too_much no_barrier_after_init leaves_early"},
	{"hopper/cluster_sum", "blocks=128 cluster=8 threads=256", "pull", "no_last_barrier relaxed_arrival push_at_once"},
	{"hopper/matmul", "blocks=132 steps=64", "pointers", "pointers_by_the_manual two_stages_of_shared_memory"},
	{"hopper/multimem", "pes=8 blocks=16 threads=1024", "shipped", "no_first_barrier no_last_barrier relaxed_arrival ordinary_store ordinary_address"},
	{"hopper/warp_group", "blocks=132 steps=64", "shipped", "releases_this_stage one_arrival_short expects_one_tile"},
}

func ofKernels(names func(kernel) string) (checks []check) {
	for _, k := range kernels {
		checks = append(checks, casesOf(corpus+"kernels/"+k.spec, k.size, names(k))...)
	}
	return checks
}

var (
	kernelsAtScale = ofKernels(func(k kernel) string { return k.correct })
	// The last three need fewer slots than ranks.
	plantedAtScale = slices.Concat(ofKernels(func(k kernel) string { return k.broken }),
		casesOf(corpus+"kernels/cuda/ll_ring", "pes=8 blocks=16 threads=512 slots=4", "no_credit credit_before_barrier"),
		casesOf(corpus+"kernels/cuda/simple_ring", "pes=8 blocks=16 threads=544 slots=4 slice=2048 pieces=4", "one_slot_too_many"))
)

// tenfold has pairs of sizes, of which the second makes ten times the accesses.
var tenfold = slices.Concat(
	pair(manyThreads, "stride", "blocks=800", "blocks=8000"),
	pair(manyThreads, "reverse", "blocks=800", "blocks=8000"),
	pair(manyThreads, "handshake", "blocks=800", "blocks=8000"),
	pair(manyThreads, "histogram", "blocks=800", "blocks=8000"),
	pair(alltoall, "two_buffers", "n=128 iters=4", "n=128 iters=40"),
	pair(corpus+"kernels/cuda/two_shot", "shipped", "pes=8 blocks=36 threads=512 rounds=2", "pes=8 blocks=36 threads=512 rounds=20"),
	pair(corpus+"kernels/cuda/ll_ring", "shipped", "pes=8 blocks=16 threads=512 slots=8 rounds=2", "pes=8 blocks=16 threads=512 slots=8 rounds=20"),
	pair(corpus+"kernels/cuda/lamport", "shipped", "pes=8 blocks=12 threads=512", "pes=8 blocks=120 threads=512"),
)

func pair(spec, name, small, large string) []check {
	return []check{{spec, name, small}, {spec, name, large}}
}

// yardstick times SPIN on the ring of 8 ranks, which says how fast the machine is just now. It returns 0 if SPIN is not to run.
func (b *bench) yardstick() (seconds float64, err error) {
	if b.old != "" {
		return 0, nil
	}
	spin, err := b.spin(sized{"ring", 8})
	if err == nil {
		fmt.Printf("For comparison, SPIN on the ring at 8 ranks: %s in %.2f s and %.0f MB.\n\n", spin.verdict, spin.seconds, spin.megabytes)
	}
	return spin.seconds, err
}

// rates prints how many accesses each check gets through in a second.
func rates(checks []check) func(*bench) error {
	return func(b *bench) error {
		spinSeconds, err := b.yardstick()
		if err != nil {
			return err
		}
		header("case", b.columns(), "time / SPIN's", "accesses", "accesses a second", "cells a second", "steps in the trace")
		for _, c := range checks {
			if _, err := os.Stat(c.spec + ".star"); err != nil {
				row(c.label(), "skipped: "+c.spec+".star is missing")
				continue
			}
			m, err := b.ours(c, "--timeout", (10 * b.limit).String())
			if err != nil {
				return err
			}
			besideSpin := "-"
			if spinSeconds > 0 {
				besideSpin = ratio(m.seconds/spinSeconds, m)
			}
			row(c.label(), m.cells(), besideSpin, humanize.Comma(m.accesses), m.rate(m.accesses), m.rate(m.cellsAccessed), strconv.Itoa(m.steps))
		}
		return nil
	}
}

// rate means something only where every access has been checked.
func (m measurement) rate(count int64) string {
	if m.verdict != "ok" {
		return "-"
	}
	return humanize.Comma(int64(float64(count) / m.seconds))
}
