package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/runtender/runtender/run"
)

func TestLogsAreEscapedForATerminalAlone(t *testing.T) {
	const text = "\x1b]0;title\a\tok\r\n"
	var terminal, pipe strings.Builder
	_, err := io.WriteString(io.MultiWriter(escapingWriter{&terminal}, forTerminal(&pipe)), text)
	require.NoError(t, err)
	assert.Equal(t, `\x1b]0;title\a`+"\tok\n", terminal.String())
	assert.Equal(t, text, pipe.String())
}

func TestStreamLogsWithNoClusterPrintsTheTail(t *testing.T) {
	head := run.LogTail{Pod: "head", Container: "ray-head", Text: "noise\n"}
	driver := run.LogTail{Pod: "head", Container: "driver", Text: "answer\n"}
	submitter := run.LogTail{Pod: "submitter", Container: "ray-job-submitter", Text: "answer\n"}
	for name, c := range map[string]struct {
		kind  string
		phase run.Phase
		tails []run.LogTail
		want  string
	}{
		"a Job shows every container":          {run.KindJob, run.Succeeded, []run.LogTail{head, driver}, "[head/ray-head] noise\n[head/driver] answer\n"},
		"a RayJob shows its driver":            {run.KindRayJob, run.Failed, []run.LogTail{driver, head}, "answer\n"},
		"or its submitter":                     {run.KindRayJob, run.Succeeded, []run.LogTail{submitter, head}, "answer\n"},
		"or nothing, if it succeeded silently": {run.KindRayJob, run.Succeeded, []run.LogTail{head}, ""},
		"or the container that made it fail":   {run.KindRayJob, run.Failed, []run.LogTail{head}, "noise\n"},
	} {
		t.Run(name, func(t *testing.T) {
			var out, progress strings.Builder
			a := &app{err: &progress, kubeconfig: t.TempDir() + "/absent"}
			status := run.Status{Kind: c.kind, Phase: c.phase, LogTail: c.tails}
			a.streamLogs(t.Context(), status, &out)(status)
			assert.Equal(t, c.want, out.String())
			assert.Empty(t, progress.String())
		})
	}
}

func TestLogsAndResultsRefuseBadUsage(t *testing.T) {
	for args, want := range map[string]string{
		"logs":                          "takes one run",
		"logs train --attempt 0":        "counted from 1",
		"logs train --tail -2":          "negative",
		"results --pvc models":          "both --pvc and --path",
		"results train --helper-user 0": "never runs as root",
		"results train --to=":           "--to",
	} {
		var stderr strings.Builder
		assert.Equal(t, exitUsage, Main(t.Context(), strings.Fields(args), nil, nil, io.Discard, &stderr), args)
		assert.Contains(t, stderr.String(), want)
	}
}
