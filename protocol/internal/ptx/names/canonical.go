package names

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	cast       = regexp.MustCompile(`\([\w\s:]+\)\s*([-\d])`)
	tokenShape = regexp.MustCompile(`\d[\w']*|[\w$]+|'.'|::|\S`)
)

// typedefs are the usual other names of types, as they are on 64-bit Linux.
var typedefs = map[string]string{
	"int8_t": "signed char", "int16_t": "short", "int32_t": "int", "int64_t": "long",
	"uint8_t": "unsigned char", "uint16_t": "unsigned short", "uint32_t": "unsigned", "uint64_t": "unsigned long",
	"size_t": "unsigned long", "uintptr_t": "unsigned long", "ptrdiff_t": "long", "intptr_t": "long",
	"half": "__half", "half2": "__half2", "nv_bfloat16": "__nv_bfloat16", "nv_bfloat162": "__nv_bfloat162",
}

// canonical is the same for any two ways to write one C++ name.
func canonical(name string) string {
	name = cast.ReplaceAllString(compilerScope.ReplaceAllString(name, ""), "$1")
	var tokens []string
	for _, token := range tokenShape.FindAllString(name, -1) {
		last := len(tokens) - 1
		switch {
		case token == "struct", token == "class":
		case token == "::" && beginsArgument(tokens, last+1):
		case typedefs[token] != "" && last > 0 && tokens[last-1] == "std":
			tokens = append(tokens[:last-1], strings.Fields(typedefs[token])...)
		case typedefs[token] != "" && last >= 0 && tokens[last] != "::":
			tokens = append(tokens, strings.Fields(typedefs[token])...)
		default:
			tokens = append(tokens, decimal(token))
		}
	}
	return strings.Join(shortIntegerTypes(constAfterType(tokens)), " ")
}

func beginsArgument(tokens []string, i int) bool {
	return i == 0 || tokens[i-1] == "<" || tokens[i-1] == ","
}

// decimal rewrites a literal such as 0x10u or 'a', and leaves any other token.
func decimal(token string) string {
	if len(token) == 3 && token[0] == '\'' {
		return strconv.Itoa(int(token[1]))
	}
	if n, err := strconv.ParseUint(strings.TrimRight(strings.ReplaceAll(token, "'", ""), "uUlL"), 0, 64); err == nil {
		return strconv.FormatUint(n, 10)
	}
	return token
}

// constAfterType turns "const T*" into "T const*".
func constAfterType(tokens []string) []string {
	for i := len(tokens) - 1; i >= 0; i-- {
		if tokens[i] != "const" || !beginsArgument(tokens, i) {
			continue
		}
		for j, depth := i+1, 0; j < len(tokens) && (depth > 0 || !strings.ContainsAny(tokens[j][:1], "*&,>")); j++ {
			depth += strings.Count(tokens[j], "<") - strings.Count(tokens[j], ">")
			tokens[j-1], tokens[j] = tokens[j], tokens[j-1]
		}
	}
	return tokens
}

// shortIntegerTypes gives "unsigned long int" and "long unsigned" one spelling.
func shortIntegerTypes(tokens []string) []string {
	var out []string
	for len(tokens) > 0 {
		n := 0
		for n < len(tokens) && slices.Contains([]string{"signed", "unsigned", "char", "short", "int", "long"}, tokens[n]) {
			n++
		}
		if n == 0 {
			out, tokens = append(out, tokens[0]), tokens[1:]
			continue
		}
		isChar := slices.Contains(tokens[:n], "char")
		words := slices.DeleteFunc(slices.Sorted(slices.Values(tokens[:n])), func(word string) bool {
			return word == "int" || word == "signed" && !isChar
		})
		out, tokens = append(append(out, "int"), words...), tokens[n:]
	}
	return out
}
