package prove

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/prove/record"
)

// This file lists the sums that a counter may hold while some of its adds are in doubt. Listing too many is always sound.

// fewAdds is how many adds may be in doubt for their sums to be listed one by one.
const fewAdds = 12

// appendSumsBetween appends the sums that have the first sure adds of each chain, and any of the others up to present. sums
// has what their series have in common.
func appendSumsBetween(values []series, sums series, sure, present []int32) []series {
	g := &sums.set.AddGroup.Group
	base := massOf(g, sure)
	sums.low = sums.low.atLeast(base)
	low, high := sums.low, massOf(g, present)
	var step, doubtful int64
	for i, c := range g.Chains {
		step, doubtful = record.GCD(step, c.Step), doubtful+int64(present[i]-sure[i])
	}
	sums.step = max(step, 1)
	lowest, highest := low[0]-high[1], high[0]-low[1]
	// within appends so many sums from first on, as far as they are within those bounds.
	within := func(first, count int64) {
		skipped := max(0, (lowest-first+sums.step-1)/sums.step)
		if sums.first = first + skipped*sums.step; sums.first <= highest && skipped < count {
			sums.count = min(count-skipped, (highest-sums.first)/sums.step+1)
			values = append(values, sums)
		}
	}
	steps := (highest - lowest) / sums.step
	if steps <= doubtful || doubtful > fewAdds && steps <= sparse*doubtful {
		within(lowest, steps+1)
		return values
	}
	weights, first, count := doubtfulWeights(g, sure, present), base[0]-base[1], int64(1)
	if doubtful > fewAdds { // the adds of the commonest weight make a series for each sum of the others
		commonest := slices.MaxFunc(slices.Sorted(maps.Keys(weights)), func(a, b int64) int { return cmp.Compare(weights[a], weights[b]) })
		if count = weights[commonest] + 1; doubtful-weights[commonest] > fewAdds/2 || commonest == 0 {
			within(lowest, steps+1)
			return values
		}
		first, sums.step = first+min(0, commonest*weights[commonest]), max(commonest, -commonest)
		delete(weights, commonest)
	}
	for _, sum := range subsetSums(first, weights) {
		within(sum, count)
	}
	return values
}

// sparse is how many values a range may have for each add in doubt, before it is worth looking at their weights. In grid.sync()
// one block adds about 2^31, and the others 1.
const sparse = 64

// doubtfulWeights counts the adds of each weight, with its sign, from the first sure of each chain up to present.
func doubtfulWeights(g *record.Group, sure, present []int32) map[int64]int64 {
	weights := map[int64]int64{}
	for i, c := range g.Chains {
		for n := sure[i]; n < present[i]; n++ {
			weight := c.MassOf(n+1) - c.MassOf(n)
			if c.Falls {
				weight = -weight
			}
			weights[weight]++
		}
	}
	return weights
}

// subsetSums lists the sums of a number and any of some adds, in order.
func subsetSums(base int64, weights map[int64]int64) []int64 {
	sums := []int64{base}
	for weight, count := range weights {
		for range count {
			for _, sum := range sums {
				sums = append(sums, sum+weight)
			}
		}
	}
	slices.Sort(sums)
	return slices.Compact(sums)
}
