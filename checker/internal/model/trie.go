package model

import "math/rand/v2"

const (
	fanoutBits = 3
	fanout     = 1 << fanoutBits
)

// trie is an immutable map from the number of a word to its facts. An empty one is nil. Operations return an operand
// where they can, so that equal parts stay shared and later operations skip them.
type trie struct {
	facts    facts // at height 0
	children *[fanout]*trie
	height   uint8
	// tag only spreads the nodes over a trieCache.
	tag uint32
}

func branch(height uint8, children [fanout]*trie) *trie {
	if children == [fanout]*trie{} {
		return nil
	}
	both := &struct {
		trie
		children [fanout]*trie
	}{trie{height: height}, children}
	if both.trie.children = &both.children; height >= cachedHeight {
		both.tag = rand.Uint32()
	}
	return &both.trie
}

func childIndex(word int32, height uint8) int32 {
	return word >> (fanoutBits * (height - 1)) & (fanout - 1)
}

func (t *trie) leaf(word int32) facts {
	if t == nil || word>>(fanoutBits*t.height) != 0 {
		return facts{}
	}
	for t.height > 0 {
		if t = t.children[childIndex(word, t.height)]; t == nil {
			return facts{}
		}
	}
	return t.facts
}

func (t *trie) raise(height uint8) *trie {
	for t != nil && t.height < height {
		t = branch(t.height+1, [fanout]*trie{t})
	}
	return t
}

func (t *trie) plus(word int32, f facts) *trie {
	old := t.leaf(word)
	if old.or(f) == old {
		return t
	}
	var height uint8
	if t != nil {
		height = t.height
	}
	for word>>(fanoutBits*height) != 0 {
		height++
	}
	return t.raise(height).set(height, word, old.or(f))
}

// withFirst replaces word 0.
func (t *trie) withFirst(f facts) *trie {
	if t == nil {
		return t.set(0, 0, f)
	}
	return t.set(t.height, 0, f)
}

func (t *trie) set(height uint8, word int32, f facts) *trie {
	if height == 0 && f == (facts{}) {
		return nil
	} else if height == 0 {
		return &trie{facts: f}
	}
	var children [fanout]*trie
	if t != nil {
		children = *t.children
	}
	i := childIndex(word, height)
	children[i] = children[i].set(height-1, word, f)
	return branch(height, children)
}

func joinTries(a, b *trie) *trie {
	cache := cacheFor(a)
	both := cache.join(a, b)
	cache.release()
	return both
}

func (c *trieCache) join(a, b *trie) *trie {
	switch {
	case a == nil || a == b:
		return b
	case b == nil:
		return a
	case a.height != b.height:
		a, b = a.raise(b.height), b.raise(a.height)
	}
	if a.height == 0 {
		switch both := a.facts.or(b.facts); both {
		case b.facts:
			return b
		case a.facts:
			return a
		default:
			return &trie{facts: both}
		}
	}
	answer, known := c.place(joining, a, b)
	if known {
		return answer.result
	}
	var children [fanout]*trie
	for i := range children {
		children[i] = c.join(a.children[i], b.children[i])
	}
	both := b
	if children == *a.children && children != *b.children {
		both = a
	} else if children != *b.children {
		both = branch(a.height, children)
	}
	if answer != nil {
		*answer = trieAnswer{a, b, both, joining}
	}
	return both
}

func editTrie(e edit, t, by *trie) *trie {
	cache := cacheFor(t)
	edited := cache.edit(e, t, by)
	cache.release()
	return edited
}

func (c *trieCache) edit(e edit, t, by *trie) *trie {
	for t != nil && by != nil && by.height > t.height {
		by = by.children[0]
	}
	switch {
	case t == nil || by == nil && !e.keepsOthers():
		return nil
	case by == nil:
		return t
	case t.height == 0:
		switch edited := e.apply(t.facts, by.facts); edited {
		case t.facts:
			return t
		case facts{}:
			return nil
		default:
			return &trie{facts: edited}
		}
	}
	answer, known := c.place(e, t, by)
	if known {
		return answer.result
	}
	selectors := &[fanout]*trie{by}
	if by.height == t.height {
		selectors = by.children
	}
	var children [fanout]*trie
	for i := range children {
		children[i] = c.edit(e, t.children[i], selectors[i])
	}
	edited := t
	if children != *t.children {
		edited = branch(t.height, children)
	}
	if answer != nil {
		*answer = trieAnswer{t, by, edited, e}
	}
	return edited
}

// events leaves out word 0, of which a view has the rest.
func (t *trie) events(word int32, yield func(event) bool) bool {
	if t == nil {
		return true
	}
	if t.height == 0 {
		return word == 0 || yieldBits(event(word)<<6, t.facts.all(), yield)
	}
	for i := int32(fanout - 1); i >= 0; i-- {
		if !t.children[i].events(word<<fanoutBits|i, yield) {
			return false
		}
	}
	return true
}
