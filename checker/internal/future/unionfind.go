package future

// UnionFind holds disjoint sets of numbers.
type UnionFind []int32

func NewUnionFind(size int) UnionFind {
	sets := make(UnionFind, size)
	for i := range sets {
		sets[i] = int32(i)
	}
	return sets
}

// Least returns the least number in the same set.
func (u UnionFind) Least(n int32) int32 {
	for u[n] != n {
		u[n] = u[u[n]]
		n = u[n]
	}
	return n
}

func (u UnionFind) Unite(a, b int32) {
	a, b = u.Least(a), u.Least(b)
	u[max(a, b)] = min(a, b)
}
