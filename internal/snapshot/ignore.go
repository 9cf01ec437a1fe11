package snapshot

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/git-pkgs/gitignore"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	gitIgnoreFile = ".gitignore"
	ownIgnoreFile = ".runtenderignore"
)

// ignoreRules are those of the ignore files that have been read so far.
type ignoreRules struct {
	matcher *gitignore.Matcher
	// base is the path of the snapshot's folder in its git repository.
	base string
}

// rulesAbove reads the ignore files between a folder and the top of its git repository.
// If they leave out the folder itself, they do not apply: it was asked for by name.
func rulesAbove(dir string) (*ignoreRules, error) {
	none := &ignoreRules{matcher: gitignore.New("")}
	top, base := repositoryOf(dir)
	if base == "" {
		return none, nil
	}
	rules := &ignoreRules{matcher: gitignore.New("")}
	folder := "."
	for step := range strings.SplitSeq(base, "/") {
		if err := rules.read(top, folder); err != nil {
			return nil, err
		}
		folder = path.Join(folder, step)
	}
	if rules.leavesOut(base, true) {
		return none, nil
	}
	rules.base = base
	return rules, nil
}

// read adds the rules of one folder. Ours come last, so that they can bring back what git leaves out.
func (r *ignoreRules) read(top, folder string) error {
	scope := path.Join(r.base, folder)
	if scope == "." {
		scope = ""
	}
	for _, name := range []string{gitIgnoreFile, ownIgnoreFile} {
		file := filepath.Join(top, folder, name)
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
			continue
		}
		text, err := os.ReadFile(file)
		if err == nil {
			text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
		}
		if err != nil {
			return fmt.Errorf("reading an ignore file: %w", err)
		}
		if strings.ContainsRune(string(text), 0) {
			return fmt.Errorf("%s is not UTF-8 text, so it is not known what it leaves out; save it as UTF-8", file)
		}
		r.matcher.AddPatterns([]byte(strings.ReplaceAll(string(text), "\r", "\n")), scope)
	}
	return nil
}

func (r *ignoreRules) leavesOut(name string, isDir bool) bool {
	return r.matcher.MatchPath(path.Join(r.base, name), isDir)
}
