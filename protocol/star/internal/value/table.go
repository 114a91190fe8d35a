package value

import (
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	tableShards = 32
	pageBits    = 8
)

// Table numbers immutable objects by their content, so that a state can name one in a few bytes.
// It is safe for concurrent use. The numbers depend on timing, so nothing but equality may rest on them.
type Table struct {
	shards [tableShards]tableShard
	// pages finds an object by its number, without a lock.
	pages  atomic.Pointer[[]*page]
	growth sync.Mutex
	count  atomic.Uint32
	// marks gives each pass of an Encoder a number of its own.
	marks atomic.Uint64
}

type page [1 << pageBits]*object

type tableShard struct {
	sync.RWMutex
	objects map[string]*object
	_       [32]byte // a cache line each
}

// NewTable returns a table that holds only the objects that all tables have.
func NewTable() *Table {
	t, first := new(Table), new(page)
	t.count.Store(uint32(copy(first[:], slices.Concat(plain[:], typed[:]))))
	t.pages.Store(&[]*page{first})
	return t
}

func (t *Table) object(id int64) *object { return (*t.pages.Load())[id>>pageBits][id&(1<<pageBits-1)] }

// register gives o a number of its own.
func (t *Table) register(o *object) {
	o.id = t.count.Add(1) - 1
	number := int(o.id >> pageBits)
	if number >= len(*t.pages.Load()) {
		t.growth.Lock()
		pages := *t.pages.Load()
		for number >= len(pages) {
			pages = append(pages, new(page))
		}
		t.pages.Store(&pages)
		t.growth.Unlock()
	}
	(*t.pages.Load())[number][o.id%(1<<pageBits)] = o
}

// intern returns the object with that key. If there is none, it is the one that create returns.
func (t *Table) intern(key []byte, create func() *object) *object {
	shard := &t.shards[maphash.Bytes(seed, key)%tableShards]
	shard.RLock()
	o := shard.objects[string(key)]
	shard.RUnlock()
	if o != nil {
		return o
	}
	shard.Lock()
	defer shard.Unlock()
	if o = shard.objects[string(key)]; o == nil {
		if shard.objects == nil {
			shard.objects = map[string]*object{}
		}
		o = create()
		t.register(o)
		shard.objects[string(key)] = o
	}
	return o
}
