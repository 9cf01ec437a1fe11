package results

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const content = "\x00\xff\r\n"

func file(name string) tar.Header {
	return tar.Header{Typeflag: tar.TypeReg, Name: name, Size: int64(len(content)), Mode: 0o4755, ModTime: time.Unix(1e9, 0)}
}

func symlink(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
}

func hardLink(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target}
}

func pack(t *testing.T, headers ...tar.Header) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, header := range headers {
		require.NoError(t, archive.WriteHeader(&header))
		_, err := io.WriteString(archive, content[:header.Size])
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return append(out.Bytes(), endMark...)
}

// target returns a folder beside a file named secret, and a function that lists what has
// the archive's content in the two together.
func target(t *testing.T) (root *os.Root, copied func() []string) {
	parent := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(parent, "secret"), []byte("secret"), 0o600))
	require.NoError(t, os.Mkdir(filepath.Join(parent, "out"), 0o700))
	root, err := os.OpenRoot(filepath.Join(parent, "out"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, root.Close()) })
	return root, func() (names []string) {
		require.NoError(t, fs.WalkDir(os.DirFS(parent), ".", func(name string, entry fs.DirEntry, err error) error {
			data, _ := os.ReadFile(filepath.Join(parent, name))
			switch {
			case name == "secret":
				assert.Equal(t, "secret", string(data))
			case !entry.IsDir():
				assert.Equal(t, content, string(data), name)
				names = append(names, name)
			}
			return err
		}))
		return names
	}
}

func TestExtract(t *testing.T) {
	for name, c := range map[string]struct {
		archive         []tar.Header
		copied, skipped []string
	}{
		"files, and links among them, are copied": {
			archive: []tar.Header{symlink("./latest", "a/b"), file("./a/b"), hardLink("./c", "./a/b")},
			copied:  []string{"out/a/b", "out/c", "out/latest"},
		},
		"a name that leads out is skipped": {
			archive: []tar.Header{file("../secret"), file("a/../../x")}, skipped: []string{"../secret", "a/../../x"},
		},
		"a link that leads out or nowhere is skipped": {
			archive: []tar.Header{hardLink("a", "../secret"), symlink("b", "../secret"), symlink("c", "/"), symlink("d", "none")},
			skipped: []string{"a", "b", "c", "d"},
		},
		"a link that leads out through another is skipped": {
			archive: []tar.Header{symlink("a", "d/up/../secret"), symlink("d/up", ".."), symlink("d/up", "none")},
			skipped: []string{"a", "d/up"},
		},
		"nothing is written through a link": {
			archive: []tar.Header{symlink("up", ".."), file("up/secret")}, copied: []string{"out/up/secret"}, skipped: []string{"up"},
		},
		"a device is skipped": {archive: []tar.Header{{Typeflag: tar.TypeChar, Name: "null"}}, skipped: []string{"null"}},
	} {
		t.Run(name, func(t *testing.T) {
			root, copied := target(t)
			summary, err := extract(bytes.NewReader(pack(t, c.archive...)), root)
			require.NoError(t, err)
			assert.Equal(t, c.copied, copied())
			assert.Equal(t, c.skipped, summary.Skipped)
		})
	}
}

func TestExtractKeepsTimeAndModeButNotSetuid(t *testing.T) {
	root, _ := target(t)
	summary, err := extract(bytes.NewReader(pack(t, file("tool"))), root)
	require.NoError(t, err)
	assert.Equal(t, Summary{Files: 1, Bytes: 4}, summary)
	info, err := root.Stat("tool")
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o700), info.Mode()&^0o077)
	assert.Equal(t, file("tool").ModTime.UTC(), info.ModTime().UTC())
}

func TestExtractDoesNotFollowLinksThatTheTargetAlreadyHas(t *testing.T) {
	root, copied := target(t)
	require.NoError(t, root.Symlink("../secret", "a"))
	require.NoError(t, root.Symlink("..", "up"))
	_, err := extract(bytes.NewReader(pack(t, file("a"), file("up/secret"))), root)
	require.ErrorContains(t, err, "copy up/secret")
	require.NoError(t, root.Remove("up"))
	assert.Equal(t, []string{"out/a"}, copied())
}

func TestExtractFailsOnAStreamThatStopsShortAndLeavesNoPartOfAFile(t *testing.T) {
	archive := pack(t, file("a"), file("b"))
	for _, size := range []int{1024, 1024 + 512 + 2} { // between the files, and within the second
		root, copied := target(t)
		_, err := extract(bytes.NewReader(archive[:size]), root)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		assert.Equal(t, []string{"out/a"}, copied())
	}
}
