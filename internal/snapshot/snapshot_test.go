package snapshot

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/runtender/runtender/run"
)

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return dir
}

func take(t *testing.T, dir string) *Snapshot {
	t.Helper()
	s, err := Take(t.Context(), dir, false)
	require.NoError(t, err)
	return s
}

// unpack describes each file and link of an archive, by name.
func unpack(t *testing.T, s *Snapshot) map[string]string {
	t.Helper()
	unzipped, err := gzip.NewReader(bytes.NewReader(s.Archive))
	require.NoError(t, err)
	found := map[string]string{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return found
		}
		require.NoError(t, err)
		content, err := io.ReadAll(archive)
		require.NoError(t, err)
		switch header.Typeflag {
		case tar.TypeSymlink:
			found[header.Name] = "-> " + header.Linkname
		case tar.TypeReg:
			found[header.Name] = fmt.Sprintf("%o %s", header.Mode, content)
		}
	}
}

func names(t *testing.T, dir string) []string {
	t.Helper()
	return slices.Sorted(maps.Keys(unpack(t, take(t, dir))))
}

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	require.NoError(t, err)
	return string(out)
}

func TestItLeavesOutWhatGitDoes(t *testing.T) {
	files := map[string]string{"src/lib/.gitignore": "!keep.log\n/local.py\n"}
	for name := range strings.FieldsSeq(`main.py a.log #x data/x data/keep src/main.py src/data src/b.log src/build/x
		src/lib/keep.log src/lib/local.py src/lib/deep/local.py src/lib/__pycache__/m.pyc`) {
		files[name] = ""
	}
	for _, rules := range []string{
		"*.log\n__pycache__/\n", "data/\n", "/data\n", "data/\n!data/keep\n", "data/*\n!data/keep\n", "*\n!*/\n!*.py\n",
		"src/**/*.py\n", "**/build\n", "# x\n\\#x\n", "*.log  \r\nmain.p[xy]\r\n", "\ufeff*.log", "src/lib/**\n",
	} {
		files[".gitignore"] = rules
		top := folderOf(t, files)
		git(t, top, "init")
		for _, dir := range []string{top, filepath.Join(top, "src")} {
			assert.ElementsMatch(t, strings.Fields(git(t, dir, "ls-files", "--others", "--exclude-standard")), names(t, dir), "%q in %s", rules, dir)
		}
	}
}

func TestIgnoreFiles(t *testing.T) {
	for name, c := range map[string]struct{ git, own, want string }{
		"ours adds to git's":          {"a\n", "b\n", "c"},
		"ours can bring a file back":  {"a\nb\n", "!a\n", "a c"},
		"PowerShell's UTF-16 is read": {"\xff\xfea\x00\r\x00\n\x00", "", "b c"},
		"a comment may be in Latin-1": {"# caf\xe9\na\n", "", "b c"},
		"lines may end in a bare CR":  {"a\rb\r", "", "c"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folderOf(t, map[string]string{"a": "", "b": "", "c": "", ".git/config": "", gitIgnoreFile: c.git, ownIgnoreFile: c.own})
			assert.Equal(t, strings.Fields(gitIgnoreFile+" "+ownIgnoreFile+" "+c.want), names(t, dir))
		})
	}
}

func TestAFolderThatGitIgnoresCanBeAskedFor(t *testing.T) {
	top := folderOf(t, map[string]string{".git/config": "", gitIgnoreFile: "build\n", "build/main": ""})
	assert.Equal(t, []string{"main"}, names(t, filepath.Join(top, "build")))
}

func TestModesStayAndLinksAreNeverFollowed(t *testing.T) {
	outside := folderOf(t, map[string]string{"key": "hunter2"})
	dir := folderOf(t, map[string]string{"bin/run": "x", "caf\xe9/a b": "y"})
	require.NoError(t, os.Chmod(filepath.Join(dir, "bin/run"), 0o750))
	require.NoError(t, os.Chmod(filepath.Join(dir, "caf\xe9/a b"), 0o644))
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	for link, target := range map[string]string{
		"near": "bin/run", "bin/whole": filepath.Join(dir, "bin/run"), "bin/up": "..",
		"far": outside, "bin/climbs": "../../" + filepath.Base(outside) + "/key",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}

	s := take(t, dir)

	assert.Equal(t, map[string]string{"bin/run": "750 x", "caf\xe9/a b": "644 y", "near": "-> bin/run", "bin/whole": "-> run", "bin/up": "-> .."}, unpack(t, s))
	assert.Regexp(t, `^"bin/climbs" is left out.*\n"far" is left out.*\n"pipe" is left out[^\n]*$`, strings.Join(s.Warnings, "\n"))
}

func TestTheVersionFollowsTheContentAndTheCommit(t *testing.T) {
	dir := folderOf(t, map[string]string{"main.py": "1"})
	first := take(t, dir)
	assert.Empty(t, first.Version.Commit)
	require.NoError(t, run.Spec{Manifest: "x", Workdir: first.Workdir()}.Validate())

	git(t, dir, "init")
	git(t, dir, "add", ".")
	git(t, dir, "commit", "-m", "first")
	commit := strings.TrimSpace(git(t, dir, "rev-parse", "HEAD"))
	require.NoError(t, os.Chtimes(filepath.Join(dir, "main.py"), time.Time{}, time.Unix(1, 0)))
	assert.Equal(t, run.WorkdirVersion{Digest: first.Version.Digest, Commit: commit}, take(t, dir).Version)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.py"), []byte("2"), 0o644))
	edited := take(t, dir).Version
	assert.NotEqual(t, first.Version.Digest, edited.Digest)
	assert.True(t, edited.Modified)
}

func TestARefusalNamesTheLargestFiles(t *testing.T) {
	noise := make([]byte, 600<<10)
	_, _ = rand.Read(noise)
	dir := folderOf(t, map[string]string{"a.py": "1", "data/weights": string(noise)})

	_, err := Take(t.Context(), dir, false)
	require.Error(t, err)
	assert.Regexp(t, `500 KiB.* --store.*\n.*\n +600.0 KiB  "data/weights"\n.*"a.py"$`, err.Error())

	stored, err := Take(t.Context(), dir, true)
	require.NoError(t, err)
	assert.Empty(t, stored.Workdir().Archive, "it goes in the store")

	require.NoError(t, os.Truncate(filepath.Join(dir, "a.py"), 50<<30))
	_, err = Take(t.Context(), dir, true)
	require.Error(t, err)
	assert.Regexp(t, `limit of 1 GiB.*\n.*\n51200.0 MiB  "a.py"`, err.Error())
}

func TestAFolderWithNothingToSendIsRefused(t *testing.T) {
	_, err := Take(t.Context(), folderOf(t, map[string]string{"a": "", gitIgnoreFile: "*"}), false)
	assert.ErrorContains(t, err, "has no file")
}
