//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func TestDeleteRemovesCompanionsThatOutlivedAKeptJob(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	w := e.StartWorker()
	r := e.Submit(harness.Job("kept").Script("exit 3").YAML() + settings)
	r.Ends(harness.Outcome{Reason: run.ReasonExitError, Teardown: run.TeardownRetained})
	w.Stop() // so that no reaper helps
	e.Kubectl("delete", "job", r.WorkflowID, "--cascade=orphan")

	e.CLI("delete", r.WorkflowID).OK()

	r.RequireGone()
}

func TestSmallInputThatWouldBeHugeOrSlowIsRefused(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	env := map[string]string{}
	wide := harness.Job("wide").Pod(func(pod *corev1.PodSpec) {
		for i := range 2500 {
			env[fmt.Sprint("V", i)] = "x"
			pod.Containers = append(pod.Containers, corev1.Container{Name: fmt.Sprint("c", i), Image: "i"})
		}
	})
	tiny := strings.Replace(harness.Job("tiny").Limit(corev1.ResourceMemory, "77Mi").YAML(), "77Mi", `"1e-99999999"`, 1)

	requireRefused(t, e.Start(run.Spec{Manifest: run.Manifest(tiny)}), run.ReasonInvalidSpec, "want a quantity")
	requireRefused(t, e.Start(run.Spec{Manifest: run.Manifest(wide.YAML()), Env: env}), run.ReasonInvalidSpec, "2501 containers each get 2500 env entries")
}

func TestOutageOfSignalsCarriesAManifestFullOfXMLOver(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	xml := strings.Repeat("<a><b/></a>", 90_000)
	r := e.Submit(harness.Job("xml").Held(harness.Hold).YAML() + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: data}, data: {x: '" + xml + "'}}")
	first := r.UntilPhase(run.Running).Owner
	require.NoError(t, flood(t, e, r.WorkflowID, 1000))
	r.Until("a new execution", func(run.Status) bool { return r.Describe().GetExecution().GetRunId() != first })

	r.Release()

	r.Ends(harness.Succeeds)
}

func TestOutputThatCannotBeWrittenOrWouldTakeOverATerminal(t *testing.T) {
	t.Parallel()
	e := withFolderStore(t, harness.New(t))
	e.StartWorker()
	r := e.Submit(harness.Job("sly").Script(`printf 'a\302\233b\342\200\256c'`).YAML())
	r.Ends(harness.Outcome{Reason: run.ReasonCompleted, Logs: "a\u009bb\u202ec"})

	assert.Contains(t, e.CLI("status", r.WorkflowID, "-o", "json").Stdout, `"a\u009bb\u202ec"`)
	for _, command := range []string{"logs", "status"} {
		full := e.Spawn(e.Command("sh", "-c", `"$0" "$1" "$2" >/dev/full`, harness.Binary, command, r.WorkflowID)).Wait()
		assert.Contains(t, full.Exits(4).Stderr, "no space left on device")
	}
}

func TestRayJobsOwnSubmitterCountsForServiceAccounts(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker("--service-accounts=trainer")
	job := harness.RayJob("ray").Stalled().Mode(rayv1.K8sJobMode).Head(func(pod *corev1.PodSpec) { pod.ServiceAccountName = "trainer" })

	e.Submit(job.YAML()).Ends(harness.Outcome{Reason: run.ReasonRejected, Says: []string{`service account "default"`}})
}
