//go:build e2e

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"

	"github.com/runtender/runtender/test/harness"
)

func historyFile(name string) string {
	return filepath.Join(harness.Root, "workflows", "testdata", name+".json")
}

func skipIfRecorded(t *testing.T, name string) {
	t.Helper()
	if _, err := os.Stat(historyFile(name)); err == nil {
		t.Skip("it is recorded already")
	}
}

// writeHistory writes a history to workflows/testdata, one event a line, with nothing of this machine in it.
func writeHistory(t *testing.T, name string, history *historypb.History, store string) {
	t.Helper()
	host, err := os.Hostname()
	require.NoError(t, err)
	// A client's identity is "pid@host@", and a worker's own task queue is "host:uuid".
	hosts := regexp.MustCompile(`\d+@` + regexp.QuoteMeta(host) + `@|"` + regexp.QuoteMeta(host) + `:`)

	var lines []string
	for _, event := range history.GetEvents() {
		text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(event)
		require.NoError(t, err)
		var tree any
		require.NoError(t, json.Unmarshal(text, &tree))
		line, err := json.Marshal(scrub(t, "", tree, store))
		require.NoError(t, err)
		require.NotRegexp(t, hosts, string(line))
		lines = append(lines, string(line))
	}
	text := "{\"events\": [\n" + strings.Join(lines, ",\n") + "\n]}\n"
	require.NoError(t, os.WriteFile(historyFile(name), []byte(text), 0o600))
}

// scrub returns the value of a JSON field, less what names a process, a host or a path.
func scrub(t *testing.T, field string, value any, store string) any {
	t.Helper()
	switch value := value.(type) {
	case map[string]any:
		if value["kind"] == "TASK_QUEUE_KIND_STICKY" {
			value["name"] = "sticky"
		}
		delete(value, "identity")
		delete(value, "stackTrace")
		for key, inner := range value {
			value[key] = scrub(t, key, inner, store)
		}
	case []any:
		for i, inner := range value {
			value[i] = scrub(t, field, inner, store)
		}
	case string:
		plain, encode := value, func(text string) string { return text }
		if field == "data" {
			payload, err := base64.StdEncoding.DecodeString(value)
			require.NoError(t, err)
			plain, encode = string(payload), func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
		}
		plain = strings.ReplaceAll(plain, store, "/store")
		require.NotContains(t, plain, harness.Root+"/")
		require.NotContains(t, plain, os.TempDir()+"/")
		return encode(plain)
	}
	return value
}
