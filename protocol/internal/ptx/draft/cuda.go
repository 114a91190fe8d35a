package draft

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fencepost/fencepost/internal/textfile"
)

// cudaSource is a CUDA file, with the headers that it includes from beside itself.
type cudaSource struct {
	path string
	text tokens
	// aliases has typedefs, macros and constants, and structs the bodies of structs, by their names.
	aliases, structs map[string]tokens
	kernels          []definition
}

// definition is a __global__ function with a body.
type definition struct {
	name string
	// head runs from the end of the declaration before it up to its name.
	head, params, body tokens
}

var (
	includeLine = regexp.MustCompile(`^#\s*include\s*"([^"]+)"`)
	defineLine  = regexp.MustCompile(`^#\s*define\s+(\w+)[ \t]+(.*)`)
	nvshmemCall = regexp.MustCompile(`^nvshmemx?_`)
	// collectiveCall needs a cooperative launch, as NVSHMEM's manual says of all its synchronizing calls.
	collectiveCall = regexp.MustCompile(`^nvshmemx?_.*(barrier|sync|alltoall|broadcast|fcollect|reduce)`)
)

func readCUDA(path string) (*cudaSource, error) {
	s := &cudaSource{path: path, aliases: map[string]tokens{}, structs: map[string]tokens{}}
	if err := s.include(path, map[string]bool{}); err != nil {
		return nil, err
	}
	s.findTypes()
	s.findKernels()
	return s, nil
}

func (s *cudaSource) include(path string, seen map[string]bool) error {
	const mostFiles = 64
	if seen[path] || len(seen) == mostFiles {
		return nil
	}
	seen[path] = true
	text, err := textfile.ReadRegular(path, mostSourceBytes)
	for _, token := range cudaTokens(text) {
		if token[0] != '#' {
			s.text = append(s.text, token)
		} else if header := includeLine.FindStringSubmatch(token); header != nil {
			_ = s.include(filepath.Join(filepath.Dir(path), header[1]), seen) // it may be in a folder that the harness will name
		} else if macro := defineLine.FindStringSubmatch(token); macro != nil {
			s.aliases[macro[1]] = cudaTokens(macro[2])
		}
	}
	return err
}

func cudaTokens(text string) tokens {
	return slices.DeleteFunc(cudaToken.FindAllString(text, -1), func(token string) bool {
		return strings.HasPrefix(token, "//") || strings.HasPrefix(token, "/*")
	})
}

// longestDeclaration bounds the tokens that are looked at for one, so that a damaged file is still read quickly.
const longestDeclaration = 2000

func (s *cudaSource) findTypes() {
	for i, token := range s.text {
		switch rest := s.text[i+1 : min(len(s.text), i+longestDeclaration)]; token {
		case "struct":
			s.addStruct(rest, s.text.at(i-1) == "typedef")
		case "enum":
			head, _ := rest[:min(len(rest), 8)].cut("{")
			if head, underlying := head.cut(":"); len(head) > 0 && !head.has(";") && !head.has(",") && !head.has(")") {
				s.aliases[head[len(head)-1]] = cudaTokens(cmp.Or(underlying.String(), "int"))
			}
		case "typedef":
			if line, _ := rest.cut(";"); len(line) > 1 && !line.has("{") {
				s.aliases[line[len(line)-1]] = line[:len(line)-1]
			}
		case "using", "constexpr", "const":
			line, _ := rest.cut(";")
			if head, value := line.cut("="); len(head) > 0 && len(value) > 0 && !head.has("(") && !head.has(")") &&
				(token == "using" || len(value) == 1 && !isWord(value[0])) {
				s.aliases[head[len(head)-1]] = value
			}
		}
	}
}

func (s *cudaSource) addStruct(rest tokens, isTypedef bool) {
	at := 0
	if rest.at(1) == "(" { // alignas
		_, at = rest.inside(1)
	}
	name := ""
	if isWord(rest.at(at)) {
		name, at = rest[at], at+1
	}
	if rest.at(at) != "{" {
		return
	}
	body, after := rest.inside(at)
	if s.structs[name] = body; isTypedef {
		s.structs[rest.at(after)] = body
	}
}

func (s *cudaSource) findKernels() {
	var scopes []string
	start := 0
	for i := 0; i < len(s.text); i++ {
		switch s.text[i] {
		case "{":
			scope := ""
			if _, name := s.text[start:i].cut("namespace"); len(name) > 0 {
				scope = name.String() + "::"
			}
			scopes, start = append(scopes, scope), i+1
		case "}":
			scopes, start = scopes[:max(len(scopes)-1, 0)], i+1
		case ";":
			start = i + 1
		case "__global__":
			i = s.addKernel(strings.Join(scopes, ""), start, i) - 1
			start = i + 1
		}
	}
}

// addKernel reads on from a __global__, and returns where the declaration ends. The last parentheses before the body have
// the parameters, since the attributes come earlier.
func (s *cudaSource) addKernel(scope string, start, at int) (end int) {
	var d definition
	for at++; at < len(s.text) && s.text[at] != ";" && s.text[at] != "{"; {
		if s.text[at] != "(" {
			at++
			continue
		}
		d.name, d.head = s.text[at-1], s.text[start:at-1]
		d.params, at = s.text.inside(at)
	}
	if s.text.at(at) != "{" || !isWord(d.name) {
		return at
	}
	d.name = scope + d.name
	d.body, end = s.text.inside(at)
	s.kernels = append(s.kernels, d)
	return end
}

// arch is that of the instructions that only sm_90a has, if the text has any.
func (s *cudaSource) arch() string {
	if slices.ContainsFunc(s.text, func(t string) bool { return strings.Contains(t, "wgmma.") || strings.Contains(t, "setmaxnreg.") }) {
		return "sm_90a"
	}
	return ""
}

// kernel describes an entry from the text alone.
func (s *cudaSource) kernel(name string) (*kernel, error) {
	var known []string
	for _, d := range s.kernels {
		known = append(known, d.name)
	}
	bare, arguments, isInstance := strings.Cut(name, "<")
	bare = strings.TrimSpace(bare)
	index, err := pick(s.path, bare, "__global__", known, func(other string) bool {
		return other == bare || !slices.Contains(known, bare) && strings.HasSuffix(other, "::"+bare)
	})
	if err != nil {
		return nil, err
	}
	d := s.kernels[index]
	k := &kernel{name: d.name, arch: s.arch()}
	types := cudaTypes{aliases: maps.Clone(s.aliases), structs: s.structs}
	if at := slices.Index(d.head, "template"); at >= 0 {
		declared, _ := d.head.inside(at + 1)
		if !isInstance {
			return nil, fmt.Errorf("%s is a template, so name it with its arguments: '%s<%s>'", d.name, d.name, declared)
		}
		k.name += "<" + arguments
		given, _ := cudaTokens("<" + arguments).inside(0)
		types.bind(declared.split(","), given.split(","))
	} else if isInstance {
		return nil, fmt.Errorf("%s is not a template", d.name)
	}
	for i, declaration := range d.params.split(",") {
		if declaration, _ = declaration.cut("="); declaration.String() != "void" {
			k.params = append(k.params, types.parameter(declaration, fmt.Sprint("arg", i)))
		}
	}
	s.addNeeds(k, d, types)
	return k, nil
}

// addNeeds finds what the launch needs. A call in a device function may be the kernel's, so the whole text counts.
func (s *cudaSource) addNeeds(k *kernel, d definition, types cudaTypes) {
	attribute := func(name string) (values []int) {
		if at := slices.Index(d.head, name); at >= 0 {
			inner, _ := d.head.inside(at + 1)
			for _, argument := range inner.split(",") {
				values = append(values, int(types.integer(argument)))
			}
		}
		return values
	}
	if bounds := attribute("__launch_bounds__"); bounds != nil {
		k.mostThreads = bounds[0]
	}
	sizes := attribute("__cluster_dims__")
	if sizes != nil && !slices.Contains(sizes, 0) {
		k.cluster = [3]int{1, 1, 1}
		copy(k.cluster[:], sizes)
	}
	k.wantsCluster = sizes != nil || d.body.has("this_cluster")
	k.dynamicShared = s.text.has("extern", "__shared__")
	k.callsNVSHMEM = slices.ContainsFunc(s.text, nvshmemCall.MatchString)
	k.cooperative = d.body.has("this_grid") || slices.ContainsFunc(d.body, collectiveCall.MatchString)
}

// integer is 0 for anything but a small literal, or the name of one.
func (c cudaTypes) integer(expression tokens) int64 {
	if len(expression) == 1 && c.aliases[expression[0]] != nil {
		expression = c.aliases[expression[0]]
	}
	n, err := strconv.ParseUint(strings.TrimRight(expression.String(), "uUlL"), 0, 15)
	if err != nil {
		return 0
	}
	return int64(n)
}
