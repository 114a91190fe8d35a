package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

type table struct {
	name, title string
	print       func(*bench) error
}

const (
	ring     = "cmd/bench/specs/ring"
	alltoall = "cmd/bench/specs/alltoall"
	simple   = "specs/collectives/nccl_simple_ring"
	ll       = "specs/collectives/nccl_ll_ring"
	proxy    = "cmd/bench/specs/proxy"
	vllm     = "specs/collectives/vllm_custom_all_reduce"
	deepep   = "specs/collectives/deepep_low_latency"

	tma        = "specs/pipelines/cutlass_tma_pipeline"
	deepgemm   = "specs/pipelines/deepgemm_fp8"
	norm       = "specs/pipelines/flashinfer_cluster_rms_norm"
	multimem   = "specs/collectives/pytorch_multimem_all_reduce"
	multistage = "specs/pipelines/cutlass_cp_async_multistage"
	combine    = "specs/pipelines/deepep_combine_stages"

	tmaSize      = "stages=4 k_tiles=64 tiles=4 consumers=2 cluster_m=2 cluster_n=1 clusters=66 with_a=True"
	deepgemmSize = "stages=5 k_blocks=56 tiles=8 warps=8 multicast=2 clusters=66"
	normSize     = "cluster=8 clusters=16 warps=4 lanes=32 rounds=1"
	multimemSize = "pes=8 blocks=8 threads=1024 rounds=2"
	// These two have fewer blocks than are deployed, each of the deployed size.
	multistageSize = "stages=4 k_tiles=128 k_blocks=2 threads=128 blocks=4"
	combineSize    = "blocks=8 groups=2 warps=14 lanes=32 stages=3 topk=8 tokens=64"

	ringSize     = "n=1024 iters=64"
	alltoallSize = "n=512 iters=4"
	simpleSize   = "pes=72 slots=4 slices=2 threads=3"
	llSize       = "pes=72 slots=8"
	vllmSize     = "pes=8 blocks=36 threads=8 lanes=8"
	deepepSize   = "pes=8 blocks=2 tokens=2 topk=2"
	// This is one dispatch and one combine.
	wholeDeepepSize = "pes=8 node_size=8 local_experts=32 tokens=128 topk=8 blocks=128 threads=2 rounds=1"
)

// These specs are beside the checkout.
const (
	portChannel     = "../shared/next/deployed/mscclpp_port_channel"
	lamport         = "../shared/next/deployed/trtllm_lamport_all_reduce"
	intranode       = "../shared/next/deployed/deepep_intranode_dispatch"
	lastBlock       = "../shared/next/deployed/last_block_done"
	moe             = "../shared/next/deployed/trtllm_moe_alltoall"
	lastBlockKernel = "../shared/next/kernels/cuda/last_block"

	portChannelSize = "pes=72 peers=1 rounds=2 slots=512"
	lamportSize     = "pes=8 blocks=128"
	wideLamportSize = "pes=72 blocks=1"
	intranodeSize   = "pes=8 channels=10 warps=3 slots=256 chunk=6 tokens=200"
	moeSize         = "pes=8 tokens=128 topk=8"
	lastBlockSize   = "blocks=528 threads=256 sms=132"
)

// correctCase names the case of each benchmark spec that matches its SPIN model.
var correctCase = map[string]string{
	"ring": "credits", "alltoall": "two_buffers", "filter": "level_first", "ticket": "quiet", "queue": "write_first",
}

type sized struct {
	model string
	n     int
}

func (s sized) check() check {
	return check{"cmd/bench/specs/" + s.model, correctCase[s.model], fmt.Sprintf("n=%d", s.n)}
}

var tables = []table{
	{"small", "Search beside SPIN: about a million states",
		besideSpin(sized{"filter", 5}, sized{"ticket", 8}, sized{"queue", 5})},
	{"large", "Search beside SPIN: the largest sizes that SPIN finishes",
		besideSpin(sized{"ticket", 9}, sized{"queue", 6}, sized{"ring", 8}, sized{"filter", 5})},
	{"beyond", "Search beside SPIN: one size larger",
		besideSpin(sized{"filter", 7}, sized{"queue", 7}, sized{"alltoall", 5})},
	{"real", "Search on real code", alone("search",
		check{deepep, "shipped_two_blocks", "pes=2"}, check{proxy, "annotated_three_ranks", "rounds=3"})},
	{"reach", "Search on real code, at growing sizes until the time limit", growing(
		check{deepep, "shipped_two_blocks", "pes=%d"}, check{proxy, "annotated_three_ranks", "rounds=%d"})},
	{"workers", "Search with more workers", workers(sized{"queue", 7}.check())},
	{"memory", "Peak memory under --max-memory", memoryLimits(sized{"filter", 13}.check(), 64, 128, 256)},
	{"prove", "Correct protocols at deployed size", func(b *bench) error {
		if _, err := b.yardstick(); err != nil {
			return err
		}
		return alone("auto",
			check{ring, "credits", ringSize}, check{alltoall, "two_buffers", alltoallSize},
			check{simple, "shipped_practical", simpleSize}, check{ll, "shipped", llSize},
			check{vllm, "shipped_two_shot_practical", vllmSize})(b)
	}},
	{"threads", "A hundred thousand threads", rates(specsAtScale)},
	{"kernels", "Compiled kernels at deployed size", rates(kernelsAtScale)},
	{"planted", "The planted bugs of those kernels", rates(plantedAtScale)},
	{"tenfold", "Ten times the accesses", rates(tenfold)},
	{"waits", "Proxies, dependent launch, wide polls and batches at deployed size", func(b *bench) error {
		if _, err := os.Stat(portChannel + ".star"); err != nil {
			fmt.Println("Skipped: ../shared is missing.")
			return nil
		}
		return alone("auto",
			check{portChannel, "uncached", portChannelSize}, check{portChannel, "relaxed_publish", portChannelSize},
			check{portChannel, "signal_on_other_qp", portChannelSize}, check{portChannel, "no_flush", portChannelSize},
			check{lamport, "pdl", lamportSize}, check{lamport, "two_stages", lamportSize},
			check{lamport, "phase_moves_early", lamportSize}, check{lamport, "no_dependency_sync", lamportSize},
			check{lamport, "plain_launch", wideLamportSize}, check{lamport, "two_stages", wideLamportSize},
			check{intranode, "as_read", intranodeSize}, check{intranode, "relaxed_tail", intranodeSize})(b)
	}},
	{"tickets", "Tickets and last blocks at deployed size", func(b *bench) error {
		if _, err := os.Stat(lastBlock + ".star"); err != nil {
			fmt.Println("Skipped: ../shared is missing.")
			return nil
		}
		return alone("auto", slices.Concat(
			casesOf(lastBlock, "blocks=1024 values=False", "own_slots tickets relaxed_count"), casesOf(manyThreads, "blocks=800", "lastblock"),
			casesOf(moe, moeSize+" values=False", "ordered as_read as_read_practical shared_flags no_release no_combine_wait no_reset"),
			casesOf(moe, moeSize, "ordered"), casesOf(deepep, wholeDeepepSize, "shipped_rdma"),
			casesOf(lastBlockKernel, lastBlockSize, "shipped shipped_by_the_manual no_fence no_barrier read_only_partials never_wraps"),
		)...)(b)
	}},
	{"broken", "Broken protocols at deployed size", alone("auto",
		check{ring, "no_credit_wait", ringSize}, check{alltoall, "one_buffer", alltoallSize},
		check{simple, "extra_credit", simpleSize}, check{simple, "gpu_fence", simpleSize},
		check{ll, "one_stamp", llSize}, check{vllm, "volatile_middle", vllmSize})},
	{"hopper", "Hopper's pipelines at deployed size", alone("auto",
		check{tma, "shipped", tmaSize}, check{deepgemm, "shipped", deepgemmSize}, check{norm, "shipped", normSize},
		check{multimem, "shipped", multimemSize}, check{multistage, "shipped", multistageSize}, check{combine, "shipped", combineSize},
		check{tma, "no_tail", tmaSize}, check{tma, "plain_reads", tmaSize}, check{tma, "consumer_parity", tmaSize},
		check{deepgemm, "no_last_waits", deepgemmSize}, check{deepgemm, "fence_after_barrier", deepgemmSize},
		check{norm, "second_relaxed", normSize}, check{multimem, "no_last_barrier", multimemSize},
		check{multistage, "waits_for_one_less", multistageSize}, check{combine, "before_642", combineSize})},
	{"scaling", "How a proof's cost grows", alone("prove",
		check{ring, "credits", "n=256 iters=64"}, check{ring, "credits", "n=256 iters=640"},
		check{ring, "credits", "n=512 iters=64"}, check{ring, "credits", "n=1024 iters=64"},
		check{ring, "credits", "n=2048 iters=64"},
		check{alltoall, "two_buffers", "n=128 iters=4"}, check{alltoall, "two_buffers", "n=128 iters=40"},
		check{alltoall, "two_buffers", "n=256 iters=4"}, check{alltoall, "two_buffers", "n=512 iters=4"})},
	{"sample", "Sampling beyond both other engines", alone("sample",
		check{deepep, "count_on_other_qp", deepepSize}, check{deepep, "gpu_acquire", deepepSize},
		check{deepep, "relaxed_count", deepepSize}, check{deepep, "late_clear", deepepSize},
		check{deepep, "send_before_hook", deepepSize})},
}

func besideSpin(sizes ...sized) func(*bench) error {
	return func(b *bench) error {
		if b.old != "" {
			var checks []check
			for _, size := range sizes {
				checks = append(checks, size.check())
			}
			return alone("search", checks...)(b)
		}
		header("spec", b.columns(), columnsOf("SPIN "), "times faster", "share of memory")
		for _, size := range sizes {
			ours, err := b.ours(size.check(), "--engine", "search")
			if err != nil {
				return err
			}
			spin, err := b.spin(size)
			if err != nil {
				return err
			}
			row(fmt.Sprintf("%s n=%d", size.model, size.n), ours.cells(), spin.cells(),
				ratio(spin.seconds/ours.seconds, ours, spin), ratio(ours.megabytes/spin.megabytes, ours, spin))
		}
		return nil
	}
}

func alone(engine string, checks ...check) func(*bench) error {
	return func(b *bench) error {
		header("case", "engine", b.columns(), "steps in the trace")
		for _, c := range checks {
			m, err := b.ours(c, "--engine", engine)
			if err != nil {
				return err
			}
			row(c.label(), m.engine, m.cells(), strconv.Itoa(m.steps))
		}
		return nil
	}
}

// growing puts 2, 3, 4 and so on in each check's size, until it no longer finishes.
func growing(checks ...check) func(*bench) error {
	const largest = 16
	return func(b *bench) error {
		header("case", b.columns())
		for _, c := range checks {
			for n, finished := 2, true; finished && n <= largest; n++ {
				grown := check{c.spec, c.name, fmt.Sprintf(c.size, n)}
				m, err := b.ours(grown, "--engine", "search")
				if err != nil {
					return err
				}
				row(grown.label(), m.cells())
				finished = m.finished()
			}
		}
		return nil
	}
}

func workers(c check) func(*bench) error {
	return func(b *bench) error {
		header("case", "workers", b.columns(), "times faster than one")
		var one measurement
		for n := 1; n <= runtime.GOMAXPROCS(0); n *= 2 {
			m, err := b.ours(c, "--engine", "search", "--workers", strconv.Itoa(n), "--timeout", (5 * b.limit).String())
			if err != nil {
				return err
			}
			if n == 1 {
				one = m
			}
			row(c.label(), strconv.Itoa(n), m.cells(), ratio(one.seconds/m.seconds, one, m))
		}
		return nil
	}
}

func memoryLimits(c check, megabytes ...int) func(*bench) error {
	return func(b *bench) error {
		header("case", "limit in MB", b.columns(), "share of the limit")
		for _, limit := range megabytes {
			m, err := b.ours(c, "--engine", "search", "--max-memory", fmt.Sprintf("%dMiB", limit), "--timeout", (5 * b.limit).String())
			if err != nil {
				return err
			}
			row(c.label(), strconv.Itoa(limit), m.cells(), ratio(m.megabytes/float64(limit)))
		}
		return nil
	}
}

// columns names the cells of one of our measurements.
func (b *bench) columns() string {
	if b.old == "" {
		return columnsOf("")
	}
	return columnsOf("") + " | " + columnsOf("old ") + " | time / old | CPU / old"
}

func columnsOf(whose string) string {
	return fmt.Sprintf("%[1]sverdict | %[1]sstates | %[1]sseconds | %[1]sCPU seconds | %[1]sMB", whose)
}

func (m measurement) cells() string {
	own := fmt.Sprintf("%s | %s | %.2f | %.2f | %.0f", m.verdict, humanize.Comma(m.states), m.seconds, m.cpuSeconds, m.megabytes)
	if m.old == nil {
		return own
	}
	old := *m.old
	return strings.Join([]string{own, old.cells(), ratio(m.seconds/old.seconds, m, old), ratio(m.cpuSeconds/old.cpuSeconds, m, old)}, " | ")
}

// ratio formats a quotient, which means nothing unless the runs behind it finished.
func ratio(value float64, runs ...measurement) string {
	for _, m := range runs {
		if !m.finished() {
			return "-"
		}
	}
	return fmt.Sprintf("%.2f", value)
}

func header(names ...string) {
	line := strings.Join(names, " | ")
	row(line)
	fmt.Println(strings.Repeat("|---", 1+strings.Count(line, "|")) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }
