// Package snapshot packs a folder for a run's pods to start in.
package snapshot

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/runtender/runtender/internal/store"
	"github.com/runtender/runtender/run"
)

const (
	// maxStored leaves room for the headers of 100 MiB of files that do not compress.
	maxStored = 101 << 20
	// These two let a folder of data be refused without reading it.
	maxUnpacked = 1 << 30
	maxEntries  = 100_000

	leaveOut = "leave out what the run does not need, by naming it in " + ownIgnoreFile
)

// Snapshot is a packed folder.
type Snapshot struct {
	Version run.WorkdirVersion
	Archive []byte
	Files   int
	// Warnings name what was left out although no ignore file says so.
	Warnings []string
}

// Take packs a folder. The same names, modes and contents always give the same archive.
func Take(ctx context.Context, dir string, hasStore bool) (*Snapshot, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	found, err := list(ctx, root)
	if err != nil {
		return nil, err
	}
	if found.files == 0 {
		return nil, fmt.Errorf("%s has no file that %s and %s do not leave out", dir, gitIgnoreFile, ownIgnoreFile)
	}

	limit, refusal := maxStored, "packs to more than the limit of 100 MiB; "+leaveOut
	if !hasStore {
		limit, refusal = run.MaxInlineWorkdir, "packs to more than 500 KiB, which is the limit without a store; pass the worker's --store, or "+leaveOut
	}
	archive, err := pack(ctx, root, found.entries, limit)
	if errors.Is(err, errFull) {
		return nil, tooLarge(dir, refusal, found.entries)
	}
	if err != nil {
		return nil, err
	}
	s := &Snapshot{Archive: archive, Files: found.files, Warnings: found.warnings}
	s.Version.Digest = fmt.Sprintf("sha256:%x", sha256.Sum256(archive))
	s.Version.Commit, s.Version.Modified = commitOf(ctx, dir)
	return s, nil
}

// Inline reports whether the archive is small enough to go in the spec.
func (s *Snapshot) Inline() bool { return len(s.Archive) <= run.MaxInlineWorkdir }

// Workdir returns the snapshot as a spec has it.
func (s *Snapshot) Workdir() *run.Workdir {
	w := &run.Workdir{WorkdirVersion: s.Version}
	if s.Inline() {
		w.Archive = s.Archive
	}
	return w
}

// Upload puts the archive in the store, unless it goes in the spec.
func (s *Snapshot) Upload(ctx context.Context, to *store.Store) error {
	if s.Inline() {
		return nil
	}
	return to.PutWorkdir(ctx, s.Version.Digest, s.Archive)
}

// tooLarge names the largest files.
func tooLarge(dir, refusal string, entries []entry) error {
	const shown = 5
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(b.size, a.size) })
	lines := []string{dir + " " + refusal, "its largest files:"}
	for _, e := range entries[:min(len(entries), shown)] {
		if e.mode.IsRegular() {
			lines = append(lines, fmt.Sprintf("%11s  %q", Size(e.size), e.name))
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}

// Size writes a number of bytes in the units of the limits.
func Size(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%.1f KiB", float64(bytes)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}
