//go:build e2e

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func TestListAndInputsReachIntoTheStore(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	e := harness.New(t).With("RUNTENDER_STORE=file://" + folder)
	e.StartWorker(quickReaper...)
	const secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {k: hunter2}}\n"
	forgotten := e.Submit(harness.Job("old").Script("printf old >/dev/termination-log").YAML()+secret, "--allow-inline-secrets").Ends(harness.Succeeds)
	terminated := e.Submit(harness.Job("cut").Script(harness.Forever).YAML(), "-e", "LR=0.1")
	running := terminated.UntilPhase(run.Running)
	require.NoError(t, e.Temporal.TerminateWorkflow(t.Context(), terminated.WorkflowID, "", ""))
	anonymous := e.Start(run.Spec{Manifest: run.Manifest(harness.Job("new").Script("printf new >/dev/termination-log").YAML())}).Ends(harness.Succeeds)
	e.Eventually("the input of the terminated run", func() error {
		_, err := os.Stat(filepath.Join(folder, "records", running.ID, running.Owner+".input"))
		return err
	})
	awaitListed(t, e.With("RUNTENDER_STORE="), 3)
	forget(t, e, forgotten.WorkflowID, "")
	forget(t, e, terminated.WorkflowID, "")
	awaitListed(t, e.With("RUNTENDER_STORE="), 1)

	listed := awaitListed(t, e, 3)
	assert.Equal(t, []string{"new", "", "old"}, []string{listed[0].Output, listed[1].Output, listed[2].Output})
	for flags, want := range map[string][]string{
		"--mine":                       {terminated.ID, forgotten.ID},
		"--reason terminated":          {terminated.ID},
		"--since 1d --phase Succeeded": {anonymous.ID, forgotten.ID},
		"--since " + anonymous.CreatedAt.Format(time.RFC3339Nano): {anonymous.ID},
	} {
		for i, got := range awaitListed(t, e, len(want), strings.Fields(flags)...) {
			assert.Equal(t, want[i], got.ID, "list %s", flags)
		}
	}
	assert.Contains(t, e.CLI("diff", terminated.ID, forgotten.ID).OK().Stdout, "\n-  LR: \"0.1\"\n")
	assert.Contains(t, e.CLI("rerun", forgotten.ID).Exits(4).Stderr, "never keeps an inline Secret")
	assert.NotContains(t, e.CLI("status", forgotten.ID, "--input").OK().Stdout, "hunter2")
}

func TestCheckLooksWhereTheWorkersServe(t *testing.T) {
	t.Parallel()
	e, served := harness.New(t), harness.New(t)
	e.GrantIn(served.Namespace, harness.Required)
	e.StartWorker("--namespaces", served.Namespace)

	e.Eventually("check to name the worker's namespace", func() error {
		if checked := e.CLI("check"); !strings.Contains(checked.Stdout, "✓ permissions for Jobs in namespace "+served.Namespace) {
			return errors.New(checked.String())
		}
		return nil
	})
	assert.NotContains(t, e.CLI("check").Stdout, "in namespace "+e.Namespace)
}
