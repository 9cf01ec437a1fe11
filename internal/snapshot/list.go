package snapshot

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/runtender/runtender/internal/clip"
)

// entry is a file, a folder or a link.
type entry struct {
	name string
	mode fs.FileMode
	size int64
	// target is a link's.
	target string
}

// listing is what a snapshot is to hold, in the order of the names.
type listing struct {
	root   *os.Root
	ignore *ignoreRules

	entries  []entry
	files    int
	bytes    int64
	warnings []string
}

func list(ctx context.Context, root *os.Root) (*listing, error) {
	ignore, err := rulesAbove(root.Name())
	if err != nil {
		return nil, err
	}
	l := &listing{root: root, ignore: ignore}
	return l, l.addFolder(ctx, ".")
}

// addFolder does not use [fs.WalkDir], which refuses a name that is not UTF-8.
func (l *listing) addFolder(ctx context.Context, folder string) error {
	if err := l.ignore.read(l.root.Name(), folder); err != nil {
		return err
	}
	children, err := os.ReadDir(filepath.Join(l.root.Name(), folder))
	if err != nil {
		return fmt.Errorf("%w; make it readable, or name it in %s", err, ownIgnoreFile)
	}
	for _, child := range children {
		name := path.Join(folder, child.Name())
		if child.Name() == ".git" || l.ignore.leavesOut(name, child.IsDir()) {
			continue
		}
		if err := l.add(ctx, name); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (l *listing) add(ctx context.Context, name string) error {
	info, err := l.root.Lstat(name)
	if err != nil {
		return err
	}
	e := entry{name: name, mode: info.Mode()}
	switch e.mode.Type() {
	case fs.ModeDir:
	case fs.ModeSymlink:
		var inside bool
		if e.target, inside = l.targetOf(name); !inside {
			l.warn(name, "it is a link to something that is not in the folder")
			return nil
		}
	case 0:
		e.size = info.Size()
		l.files++
		l.bytes += e.size
	default:
		l.warn(name, "it is not a file, a folder or a link")
		return nil
	}
	l.entries = append(l.entries, e)
	switch {
	case l.bytes > maxUnpacked:
		return tooLarge(l.root.Name(), "holds more than the limit of 1 GiB before packing; "+leaveOut, l.entries)
	case len(l.entries) > maxEntries:
		return fmt.Errorf("%s holds more than the limit of %d files and folders, the last of them %q; %s", l.root.Name(), maxEntries, name, leaveOut)
	case info.IsDir():
		return l.addFolder(ctx, name)
	default:
		return nil
	}
}

// targetOf returns what a link is to point to in a pod, and whether that is in the folder. A link need not lead to anything yet.
func (l *listing) targetOf(link string) (target string, inside bool) {
	target, err := l.root.Readlink(link)
	if err != nil {
		return "", false
	}
	if filepath.IsAbs(target) {
		from, _ := filepath.Abs(filepath.Join(l.root.Name(), path.Dir(link)))
		target, err = filepath.Rel(from, target)
	}
	return filepath.ToSlash(target), err == nil && filepath.IsLocal(filepath.Join(path.Dir(link), target))
}

func (l *listing) warn(name, why string) {
	l.warnings = clip.Warnings(l.warnings, []string{fmt.Sprintf("%q is left out of the workdir: %s", name, why)})
}
