package build

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/fencepost/fencepost/internal/textfile"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// record is the JSON in the comment that begins a saved file.
type record struct {
	Version  int    `json:"version"`
	Compiler string `json:"compiler"`
	Entry    string `json:"entry"`
	Shared   int    `json:"shared"`
	// Sources has the hash of each of the user's files, by its path from the spec's folder.
	Sources map[string]string `json:"sources"`
	// PTX is the hash of the rest of the file.
	PTX string `json:"ptx"`
}

const (
	recordVersion = 1
	firstLine     = "// Made by `verify --build`. Commit this file, and do not edit it.\n"
)

// before returns the contents of the saved file.
func (r record) before(ptx string) []byte {
	r.PTX = digest([]byte(strings.TrimSpace(ptx)))
	data, _ := json.MarshalIndent(r, "// ", "  ") // None of its fields can fail.
	return fmt.Appendf(nil, "%s// %s\n\n%s", firstLine, data, ptx)
}

// readFresh returns the saved file's record, or says why the file will not do.
func (t *target) readFresh() (record, []stamp, error) {
	path := t.spec.join(t.name)
	saved, err := stampOf(path)
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, nil, fmt.Errorf("%s has not been compiled with these settings, since %s is missing", t.source.Path, t.name)
	} else if err != nil {
		return record{}, nil, err
	}
	text, err := textfile.ReadRegular(path, parse.MaxSize)
	if err != nil {
		return record{}, nil, err
	}
	var r record
	comment, ptx, _ := strings.Cut(strings.TrimPrefix(text, firstLine), "\n\n")
	err = json.Unmarshal([]byte(strings.ReplaceAll("\n"+comment, "\n//", "")), &r)
	if r.Version > recordVersion {
		return record{}, nil, fmt.Errorf("%s was saved by a newer Fencepost", t.name)
	}
	if err != nil || r.Sources[t.source.Path] == "" || r.PTX != digest([]byte(strings.TrimSpace(ptx))) {
		return record{}, nil, fmt.Errorf("%s was edited or damaged after it was compiled", t.name)
	}
	stamps := []stamp{saved}
	for _, source := range slices.Sorted(maps.Keys(r.Sources)) {
		hash, seen, err := hashFile(t.spec.join(source))
		if err != nil {
			return record{}, nil, fmt.Errorf("%s is stale, since its source %s cannot be read (%w)", t.name, source, err)
		}
		if hash != r.Sources[source] {
			return record{}, nil, fmt.Errorf("%s is stale, since %s has changed", t.name, source)
		}
		stamps = append(stamps, seen)
	}
	return r, stamps, nil
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// hashFile ignores a byte-order mark and the kind of line end, as compilers do. A source need not be UTF-8.
func hashFile(path string) (string, stamp, error) {
	seen, err := stampOf(path)
	if err != nil {
		return "", seen, err
	}
	if !seen.info.Mode().IsRegular() || seen.info.Size() > parse.MaxSize {
		return "", seen, fmt.Errorf("%s is not a regular file of at most %d MiB", path, parse.MaxSize>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", seen, err
	}
	return digest(bytes.ReplaceAll(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))), seen, nil
}

// stamp is taken before a file is read, and saves reading it again.
type stamp struct {
	path            string
	info            fs.FileInfo
	modified, taken time.Time
}

func stampOf(path string) (stamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}, err
	}
	return stamp{path, info, info.ModTime(), time.Now()}, nil
}

func unchanged(stamps []stamp) bool {
	// Two writes within one tick of a file system's clock get the same time.
	const tick = 2 * time.Second
	for _, s := range stamps {
		now, err := os.Stat(s.path)
		if err != nil || s.taken.Sub(s.modified) < tick || !os.SameFile(now, s.info) || now.Size() != s.info.Size() || !now.ModTime().Equal(s.modified) {
			return false
		}
	}
	return len(stamps) > 0
}
