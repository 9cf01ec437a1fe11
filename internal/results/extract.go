package results

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// endMark follows the archive. Without it, a stream that broke between two files would pass for whole.
const endMark = "end-of-results"

// Summary is what a copy did.
type Summary struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// Skipped names what is neither a file, a folder nor a link to something in the copy.
	Skipped []string `json:"skipped,omitempty"`
}

// extract unpacks an archive that may be hostile. The root refuses any path that leads out of it.
func extract(r io.Reader, root *os.Root) (summary Summary, err error) {
	// Links are made last, so that nothing is written through one, and are judged when all exist.
	var links []*tar.Header
	defer func() { summary.link(root, links) }()

	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return summary, checkEnd(r)
		}
		if err != nil {
			return summary, fmt.Errorf("read the files: %w", err)
		}
		name := local(header.Name)
		switch {
		case !filepath.IsLocal(name):
			summary.Skipped = append(summary.Skipped, header.Name)
		case header.Typeflag == tar.TypeDir:
			err = root.MkdirAll(name, 0o777)
		case header.Typeflag == tar.TypeSymlink:
			links = append(links, header)
		case header.Typeflag == tar.TypeReg:
			err = summary.place(root, header, func(temporary string) error { return writeFile(root, temporary, header, archive) })
		case header.Typeflag == tar.TypeLink && isFile(root, local(header.Linkname)):
			err = summary.place(root, header, func(temporary string) error { return root.Link(local(header.Linkname), temporary) })
		default:
			summary.Skipped = append(summary.Skipped, name)
		}
		if err != nil {
			return summary, fmt.Errorf("copy %s: %w", name, err)
		}
	}
}

func checkEnd(r io.Reader) error {
	rest, err := io.ReadAll(io.LimitReader(r, 1<<20)) // padding, then the mark
	if err == nil && !bytes.HasSuffix(rest, []byte(endMark)) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return fmt.Errorf("read the files: %w", err)
	}
	return nil
}

// place makes a file under another name and renames it, which replaces a link instead of following it.
func (s *Summary) place(root *os.Root, header *tar.Header, create func(temporary string) error) error {
	name := local(header.Name)
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(name), ".runtender-"+rand.Text())
	defer func() { _ = root.Remove(temporary) }() // gone already, if all went well
	if err := create(temporary); err != nil {
		return err
	}
	if err := root.Rename(temporary, name); err != nil {
		return err
	}
	s.Files++
	s.Bytes += header.Size
	return nil
}

func writeFile(root *os.Root, name string, header *tar.Header, content io.Reader) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return root.Chtimes(name, header.ModTime, header.ModTime)
}

// link makes symbolic links, and takes back those that lead nowhere or out of the root.
// Reading a link's text cannot tell: it may lead out through other links.
func (s *Summary) link(root *os.Root, links []*tar.Header) {
	var made []string
	for _, header := range links {
		name, target := local(header.Name), filepath.FromSlash(header.Linkname)
		if !filepath.IsLocal(filepath.Join(filepath.Dir(name), target)) || filepath.IsAbs(target) ||
			s.place(root, header, func(temporary string) error { return root.Symlink(target, temporary) }) != nil {
			s.Skipped = append(s.Skipped, name)
			continue
		}
		made = append(made, name)
	}
	for _, name := range made {
		if _, err := root.Stat(name); err != nil && root.Remove(name) == nil {
			s.Files--
			s.Skipped = append(s.Skipped, name)
		}
	}
}

func isFile(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	return err == nil && info.Mode().IsRegular()
}

func local(name string) string { return filepath.Clean(filepath.FromSlash(name)) }
