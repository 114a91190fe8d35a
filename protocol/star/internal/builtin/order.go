package builtin

import (
	"slices"

	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// What to make of elements and their keys.
const (
	ascending int64 = iota
	descending
	least
	greatest
)

// Arrange finishes a call of sorted, min or max once the keys are known.
var Arrange = define("_arrange(how, elements, keys)", func(c *Call) value.Value {
	return arrange(c, c.Args[0].Int(), c.Args[1].Items(), c.Args[2].Items())
})

func sorted(c *Call) value.Value {
	how := ascending
	if c.Flag(2) {
		how = descending
	}
	return arrangeByKey(c, how, c.Elements(c.Args[0]), 1)
}

var keyOption = Sign("(key?)")

func extreme(c *Call, how int64) value.Value {
	elements := c.Split(&keyOption)
	if len(elements) == 1 {
		elements = c.Elements(elements[0])
	}
	if len(elements) == 0 {
		c.Fail("there is nothing to choose from")
	}
	if !c.Has(0) && slices.Contains(elements, value.Any) {
		return value.Any
	}
	return arrangeByKey(c, how, elements, 0)
}

// arrangeByKey leaves a key function to the interpreter, since it may do operations.
func arrangeByKey(c *Call, how int64, elements []value.Value, key int) value.Value {
	if !c.Has(key) {
		return arrange(c, how, elements, elements)
	}
	if !c.Args[key].IsCallable() {
		c.Reject(key, "a function")
	}
	c.ByKey = true
	return value.Of(value.Tuple, value.OfInt(how), c.New(value.Tuple, elements...), c.Args[key])
}

func arrange(c *Call, how int64, elements, keys []value.Value) value.Value {
	order := func(i, j int) int {
		if how == descending || how == greatest {
			i, j = j, i
		}
		return c.Order(keys[i], keys[j])
	}
	if how == least || how == greatest {
		best := 0
		for i := 1; i < len(keys); i++ {
			if order(i, best) < 0 {
				best = i
			}
		}
		return elements[best]
	}
	result, positions := c.Room(int64(len(keys))), make([]int, len(keys))
	for i := range positions {
		positions[i] = i
	}
	slices.SortStableFunc(positions, order)
	for _, i := range positions {
		result = append(result, elements[i])
	}
	return value.Of(value.List, result...)
}
