package parse

import (
	"strings"

	"github.com/fencepost/fencepost/internal/textfile"
)

// isBanner is true of the line with which cuobjdump begins each image of a binary, and each member of an archive.
func isBanner(line string) bool {
	return strings.HasPrefix(line, "Fatbin ") || strings.HasPrefix(line, "member ")
}

// span is some bytes of a text, and the line that they begin on.
type span struct{ start, end, line int }

// withoutBanners finds the one module in what cuobjdump prints. Any other text is taken whole. Several modules are
// refused, because they may be one kernel built for several GPUs, each in its own way.
func withoutBanners(path, text string) (span, error) {
	if !isBanner(strings.TrimSpace(text)) {
		return span{0, len(text), 1}, nil
	}
	var modules []span
	inBanner, inModule, isPTX := false, false, false
	offset, number := 0, 0
	for line := range strings.Lines(text) {
		offset += len(line)
		number++
		switch {
		case isBanner(line):
			inBanner, inModule, isPTX = true, false, strings.HasPrefix(line, "Fatbin ptx code")
		case inBanner && strings.TrimSpace(line) == "":
			inBanner, inModule = false, isPTX
			if isPTX {
				modules = append(modules, span{offset, offset, number + 1})
			}
		case inModule:
			modules[len(modules)-1].end = offset
		}
	}
	switch len(modules) {
	case 0:
		return span{}, textfile.Errorf(path, number, "this output of cuobjdump has no PTX in it: build the binary with a virtual architecture, such as -arch=compute_90")
	case 1:
		return modules[0], nil
	}
	return span{}, textfile.Errorf(path, modules[1].line, "this output of cuobjdump has %d modules of PTX, and the second begins here: "+
		"`cuobjdump -xptx all BINARY` writes each to a file of its own", len(modules))
}
