// Package cohorts names the threads of compiled kernels. To the model such a thread is a *cohort*, which stands for some
// of the kernel's own threads, and has a number that means nothing to a user.
package cohorts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/protocol"
)

// Names knows the kernels that have been launched in a state, which may go on.
type Names struct {
	state   *model.State
	kernels map[model.Agent]*protocol.Kernel
	byBody  map[protocol.Body]*protocol.Kernel
}

// In returns the names of a state's agents.
func In(s *model.State) *Names {
	return &Names{s, map[model.Agent]*protocol.Kernel{}, map[protocol.Body]*protocol.Kernel{}}
}

// Kernel returns the compiled kernel that an agent belongs to, or nil.
func (n *Names) Kernel(a model.Agent) *protocol.Kernel {
	if !a.Device {
		return nil
	}
	first := model.Agent{Kind: model.BlockAgent, Device: true, PE: a.PE, Host: a.Host, Kernel: a.Kernel}
	kernel, known := n.kernels[first]
	if known {
		return kernel
	}
	block, launched := n.state.Find(first)
	if !launched {
		return nil
	}
	launch := n.state.Launch(block)
	if kernel, known = n.byBody[launch.Body]; !known {
		kernel = launch.Kernel()
	}
	n.kernels[first], n.byBody[launch.Body] = kernel, kernel
	return kernel
}

// IsCohort reports whether an agent is a cohort, or a transfer that one has issued.
func (n *Names) IsCohort(a model.Agent) bool { return a.Kind != model.BlockAgent && n.Kernel(a) != nil }

// Threads returns those that an agent stands for. The caller must not change them.
func (n *Names) Threads(a model.Agent) []int {
	if !n.IsCohort(a) {
		return []int{int(a.Thread)}
	}
	if all := n.Kernel(a).Cohorts; a.Thread >= 0 && int(a.Thread) < len(all) {
		return all[a.Thread]
	}
	return nil
}

// Name is Agent.String with the kernel's own threads: pe0.k0.b1.t8-511.
func (n *Names) Name(a model.Agent) string {
	if !n.IsCohort(a) {
		return a.String()
	}
	return NameAs(a, n.Threads(a))
}

// NameAs names some threads of an agent's block, which are in order, or the transfers that they have issued.
func NameAs(a model.Agent, threads []int) string {
	name := blockOf(a).String() + ".t" + Ranges(threads)
	if a.Kind == model.TransferAgent {
		name += fmt.Sprintf(".x%d", a.Transfer)
	}
	return name
}

func blockOf(a model.Agent) model.Agent {
	a.Kind, a.Thread, a.Transfer = model.BlockAgent, 0, 0
	return a
}

// Ranges spells ascending numbers with no spaces: 0,8-15. Of many ranges it has the first two and the last.
func Ranges(numbers []int) string {
	const most = 4
	var ranges []string
	for first, i := 0, 0; i < len(numbers); i++ {
		if i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			continue
		}
		text := strconv.Itoa(numbers[first])
		if i > first {
			text += "-" + strconv.Itoa(numbers[i])
		}
		ranges, first = append(ranges, text), i+1
	}
	if len(ranges) > most {
		ranges = []string{ranges[0], ranges[1], "...", ranges[len(ranges)-1]}
	}
	return strings.Join(ranges, ",")
}

// Join names some cohorts in few words: pe0-7.k1.b0-35.t0-63 is the same threads of the same blocks on eight ranks.
func (n *Names) Join(cohorts []model.Agent) []string {
	threads := map[model.Agent][]int{}
	for _, a := range cohorts {
		if own := n.Threads(a); len(own) > 0 {
			threads[blockOf(a)] = append(threads[blockOf(a)], own...)
		}
	}
	blocks := slices.SortedFunc(maps.Keys(threads), func(a, b model.Agent) int {
		return cmp.Or(cmp.Compare(a.PE, b.PE), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Kernel, b.Kernel), cmp.Compare(a.Block, b.Block))
	})
	var byKernel, byRank groups
	for _, block := range blocks {
		slices.Sort(threads[block])
		name := block.String()
		byKernel.add(name[:strings.LastIndex(name, "b")+1], int(block.Block), ".t"+Ranges(slices.Compact(threads[block])))
	}
	for _, name := range byKernel.names() {
		rank, rest, _ := strings.Cut(strings.TrimPrefix(name, "pe"), ".")
		pe, _ := strconv.Atoi(rank) // every name begins with its rank
		byRank.add("pe", pe, "."+rest)
	}
	return byRank.names()
}

// groups collects the numbers of names that are otherwise the same.
type groups struct {
	order   [][2]string
	numbers map[[2]string][]int
}

func (g *groups) add(before string, number int, after string) {
	key := [2]string{before, after}
	if g.numbers == nil {
		g.numbers = map[[2]string][]int{}
	}
	if g.numbers[key] == nil {
		g.order = append(g.order, key)
	}
	g.numbers[key] = append(g.numbers[key], number)
}

func (g *groups) names() (names []string) {
	for _, key := range g.order {
		names = append(names, key[0]+Ranges(g.numbers[key])+key[1])
	}
	return names
}

// padding numbers the cohorts that have no thread, above the threads of any block.
const padding = 1 << 16

// Saved returns an agent as a saved schedule has it. A cohort goes by its first thread, which stays when others split off.
func (n *Names) Saved(a model.Agent) model.Agent {
	if threads := n.Threads(a); len(threads) > 0 {
		a.Thread = int32(threads[0])
	} else {
		a.Thread += padding
	}
	return a
}

// Restored is the reverse of Saved. It reports whether there is such an agent among the cohorts, if it names one.
func (n *Names) Restored(saved model.Agent) (model.Agent, bool) {
	if !n.IsCohort(saved) {
		return saved, true
	}
	cohorts := n.Kernel(saved).Cohorts
	cohort := int(saved.Thread) - padding
	if cohort < 0 {
		cohort = slices.IndexFunc(cohorts, func(threads []int) bool { return len(threads) > 0 && threads[0] == int(saved.Thread) })
	}
	saved.Thread = int32(cohort)
	return saved, cohort >= 0 && cohort < len(cohorts)
}
