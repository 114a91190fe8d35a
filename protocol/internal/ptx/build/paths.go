package build

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// library is a folder of files that are not the user's. A saved .file has its Label, such as "<cuda>", for its Folder.
type library struct {
	// Folder has no symbolic links.
	Folder, Label string
	// printed is the folder as the compiler spells it.
	printed string
}

// InLibrary reports whether a .file of saved PTX is the toolkit's, the system's, an installed package's or ours. Its
// name is then like "<cuda>/cuda_fp16.hpp". Any other is the user's, and is a path from the PTX file's folder.
func InLibrary(file string) bool { return strings.HasPrefix(file, "<") }

// nameOf gives a file's name in its library, or else its path from the spec's folder.
func (j job) nameOf(file string, libraries []library) (name string, isUsers bool) {
	relative := j.spec.relative(file)
	resolved := resolve(j.spec.join(relative))
	best := -1
	for _, l := range libraries {
		if inside, ok := strings.CutPrefix(resolved, l.Folder+string(filepath.Separator)); ok && len(l.Folder) > best {
			name, best = path.Join(l.Label, filepath.ToSlash(inside)), len(l.Folder)
		}
	}
	if best < 0 || relative == j.source.Path {
		return relative, true
	}
	return name, false
}

// resolve follows symbolic links, if the file exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}

func (j job) usersFiles(out output) []string {
	files := []string{j.source.Path}
	for _, file := range out.Read {
		if name, isUsers := j.nameOf(file, out.Libraries); isUsers {
			files = append(files, name)
		}
	}
	return files
}

var (
	fileDirective = regexp.MustCompile(`(?m)^[ \t]*\.file[ \t]+(\d+)[ \t]+".*`)
	debugSection  = regexp.MustCompile(`(?m)^[ \t]*\.section[ \t]+(\.debug_\w+)\s*\{(?://.*|[^}])*\}\n?`)
)

// portablePTX takes this machine's paths out of a compiler's output.
func (j job) portablePTX(out output) (string, error) {
	module, err := j.parse(out.PTX)
	if err != nil {
		return "", err
	}
	// Only the names of inlined functions are read. The rest of the debug information spells out folders.
	text := debugSection.ReplaceAllStringFunc(out.PTX, func(section string) string {
		if debugSection.FindStringSubmatch(section)[1] == ".debug_str" {
			return section
		}
		return ""
	})
	return fileDirective.ReplaceAllStringFunc(text, func(line string) string {
		index, _ := strconv.Atoi(fileDirective.FindStringSubmatch(line)[1])
		name, isUsers := j.nameOf(module.Files[index], out.Libraries)
		if isUsers {
			name = path.Join("..", name)
		}
		return fmt.Sprintf("\t.file\t%d \"%s\"", index, escapes.Replace(name))
	}), nil
}

var escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\012`, "\r", `\015`)

func (j job) parse(ptx string) (*parse.Module, error) {
	return parse.Parse("the PTX of "+j.source.Path, ptx)
}
