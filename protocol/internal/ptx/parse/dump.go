package parse

import (
	"strings"

	"github.com/fencepost/fencepost/internal/textfile"
)

// isBanner is true of the line with which cuobjdump begins each image of a binary, and each member of an archive.
func isBanner(line string) bool {
	return strings.HasPrefix(line, "Fatbin ") || strings.HasPrefix(line, "member ")
}

// withoutBanners returns the one module in what cuobjdump prints, and the line that it begins on. Any other text comes
// back whole. Several modules are refused, because they may be one kernel built for several GPUs, each in its own way.
func withoutBanners(path, text string) (module string, firstLine int, err error) {
	if !isBanner(strings.TrimSpace(text)) {
		return text, 1, nil
	}
	type span struct{ start, end, line int }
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
		return "", 0, textfile.Errorf(path, number, "this output of cuobjdump has no PTX in it: build the binary with a virtual architecture, such as -arch=compute_90")
	case 1:
		return text[modules[0].start:modules[0].end], modules[0].line, nil
	}
	return "", 0, textfile.Errorf(path, modules[1].line, "this output of cuobjdump has %d modules of PTX, and the second begins here: "+
		"`cuobjdump -xptx all BINARY` writes each to a file of its own", len(modules))
}
