package model

import "sync"

// In a run of many threads, those of a block have views that differ in a few words, and each joins or edits its own with much
// the same other. So operations on tall tries remember their results for the parts that they share.

const (
	// cachedHeight is the least height at which a result is remembered, and tallTrie the least that is worth a cache.
	cachedHeight, tallTrie = 2, 3
	cacheBits              = 13
	// joining stands for a join, among the edits.
	joining edit = 1<<8 - 1
)

// trieCache is nil for short tries. Each question has one place in it.
type trieCache [1 << cacheBits]trieAnswer

type trieAnswer struct {
	a, b, result *trie
	how          edit
}

// trieCaches lets the collector drop a cache, and with it the tries of a run that is over.
var trieCaches = sync.Pool{New: func() any { return new(trieCache) }}

func cacheFor(t *trie) (cache *trieCache) {
	if t != nil && t.height >= tallTrie {
		cache, _ = trieCaches.Get().(*trieCache)
	}
	return cache
}

func (c *trieCache) release() {
	if c != nil {
		trieCaches.Put(c)
	}
}

// place returns where the answer to a question belongs, or nil if it is not to be kept, and whether it is there.
func (c *trieCache) place(how edit, a, b *trie) (at *trieAnswer, known bool) {
	if c == nil || a.height < cachedHeight {
		return nil, false
	}
	at = &c[(a.tag+b.tag*3+uint32(how))%(1<<cacheBits)]
	return at, at.a == a && at.b == b && at.how == how
}
