package snapshot

import (
	"context"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

// repositoryOf returns the top of the git repository that a folder is in, and the folder's path from there.
// That path is empty at the top, and outside any repository.
func repositoryOf(dir string) (top, base string) {
	top, err := filepath.Abs(dir)
	if err != nil {
		return "", ""
	}
	for ; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top, base
		}
		base = path.Join(filepath.Base(top), base)
	}
	return "", ""
}

// commitOf returns no commit outside a repository, or where git is not installed.
func commitOf(ctx context.Context, dir string) (commit string, modified bool) {
	git := func(args ...string) (string, error) {
		out, err := exec.CommandContext(ctx, "git", append([]string{"-C", dir, "--no-optional-locks"}, args...)...).Output()
		return strings.TrimSpace(string(out)), err
	}
	commit, err := git("rev-parse", "--verify", "HEAD")
	if err != nil {
		return "", false
	}
	changes, err := git("status", "--porcelain", "--", ".")
	return commit, err != nil || changes != ""
}
