// Package released holds today's code to what the last release promised and stored.
//
// The files in testdata were written by the release, and change only when there is a new one.
// docs/development.md says how.
package released

import (
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var release = flag.Bool("release", false, "add today's names and payloads to test/released/testdata")

// Path returns the path of a file in testdata, for a test of any package.
func Path(name string) string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(thisFile), "testdata", name)
}

// Keeps fails the test if a line of the named file is not among today's. Today may have more.
func Keeps(t *testing.T, name string, today []string) {
	t.Helper()
	slices.Sort(today)
	promised := Lines(t, name, today)
	for _, line := range promised {
		assert.True(t, slices.Contains(today, line), "the release has this in %s, and today's code does not: %s", name, line)
	}
}

// Lines returns the lines of the named file. With the flag -release it first adds today's to them.
func Lines(t *testing.T, name string, today []string) []string {
	t.Helper()
	text, err := os.ReadFile(Path(name))
	lines := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	if *release {
		lines = slices.Compact(slices.Sorted(slices.Values(slices.Concat(lines, today))))
		err = os.WriteFile(Path(name), []byte(strings.Join(lines, "\n")+"\n"), 0o600)
	}
	require.NoError(t, err)
	require.NotEmpty(t, lines, "%s is empty", name)
	return lines
}
