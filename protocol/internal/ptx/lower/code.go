// Package lower turns an entry into compact code.
package lower

// Group says who takes part in a meeting.
type Group uint8

const (
	Alone Group = iota
	Warp
	Block
)
