package parse

import (
	"fmt"
	"path"
	"strings"
)

// Triton's .loc has no inlined_at. Only LLVM's comment after it says where the place was inlined:
//
//	.loc 2 34 33 // shmem.py:34:33 @[ ring.py:26:11 @[ ring.py:41:65 ] ]

const callerMark = " @[ "

// commented is a place, and what follows the first callerMark in its comment.
type commented struct {
	location *Location
	callers  string
}

// resolveCallers leaves out a caller that is not in exactly one of the files. It is only a comment, so that is no error.
func (p *parser) resolveCallers() {
	const ambiguous = -1
	numbers := map[string]int{}
	for number, name := range p.module.Files {
		if _, taken := numbers[path.Base(name)]; taken {
			number = ambiguous
		}
		numbers[path.Base(name)] = number
	}
	for _, c := range p.debug.comments {
		last := c.location
		for _, caller := range strings.SplitN(c.callers, callerMark, maxDepth) {
			name, position, _ := strings.Cut(path.Base(caller), ":")
			file, named := numbers[name]
			at := Location{File: file}
			if _, err := fmt.Sscanf(position, "%d:%d", &at.Line, &at.Column); err == nil && named && file != ambiguous {
				p.countPart()
				last.InlinedAt, last = &at, &at
			}
		}
	}
}
