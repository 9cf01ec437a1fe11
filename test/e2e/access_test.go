//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func TestWorkerServesOnlyItsNamespaces(t *testing.T) {
	t.Parallel()
	e, second, unserved := harness.New(t), harness.New(t, harness.Required), harness.New(t, harness.Required)
	missing := e.Namespace + "-missing"
	e.GrantIn(second.Namespace, harness.Required)
	e.GrantIn(unserved.Namespace, harness.Required)
	e.StartWorker("--namespaces", strings.Join([]string{e.Namespace, second.Namespace, missing}, ","))
	job := harness.Job("where").YAML()

	inDefault, inSecond := e.Submit(job), e.Submit(job, "-n", second.Namespace)
	inUnserved, inMissing := e.Submit(job, "-n", unserved.Namespace), e.Submit(job, "-n", missing)

	assert.Equal(t, e.Namespace, inDefault.Ends(harness.Succeeds).Namespace)
	status := inSecond.Wait()
	assert.Equal(t, run.Succeeded, status.Phase, status.Message)
	assert.Equal(t, second.Namespace, status.Namespace)
	requireRefused(t, inMissing, run.ReasonRejected, missing)
	requireRefused(t, inUnserved, run.ReasonRejected, unserved.Namespace)
	for _, request := range e.Audit() {
		assert.NotEqual(t, unserved.Namespace, request.Object.Namespace, "%s", request)
	}
}

func TestWorkerAllowsOnlyItsServiceAccounts(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.Kubectl("create", "serviceaccount", "trainer")
	e.StartWorker("--service-accounts", "trainer")
	as := func(account string) string {
		return harness.Job("who").Pod(func(p *corev1.PodSpec) { p.ServiceAccountName = account }).YAML()
	}
	rayAs := harness.RayJob("who").Head(func(p *corev1.PodSpec) { p.ServiceAccountName = "deployer" }).YAML()

	allowed := e.Submit(as("trainer"))

	requireRefused(t, e.Submit(as("deployer")), run.ReasonRejected, "deployer")
	requireRefused(t, e.Submit(as("")), run.ReasonRejected, "default")
	requireRefused(t, e.Submit(rayAs), run.ReasonRejected, "deployer")
	allowed.Ends(harness.Succeeds)
	assert.Equal(t, []string{allowed.WorkflowID}, e.Created("jobs"))
}

func TestRequiredRightsAreEnough(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Required)
	w := e.StartWorker("--reap-interval", "1s")

	good := e.Submit(harness.Job("good").Script("echo enough").YAML())
	bad := e.Submit(harness.Job("bad").Script("exit 3").YAML())
	large := e.Submit(harness.Job("large").Limit(corev1.ResourceCPU, "500").YAML(), "--grace", "all=1s")
	terminated := e.Submit(harness.Job("terminated").Script(harness.Forever).YAML())
	withCompanion := e.Submit(harness.Job("more").YAML() + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}")

	assert.Empty(t, good.Ends(harness.Outcome{Reason: run.ReasonCompleted, Logs: "enough"}).Warnings)
	bad.Ends(harness.Outcome{Reason: run.ReasonExitError, ExitCode: 3, Teardown: run.TeardownRetained})
	large.Ends(harness.Outcome{Reason: run.ReasonUnschedulable})
	requireRefused(t, withCompanion, run.ReasonRejected, "configmaps")
	terminated.UntilPhase(run.Running)
	e.TemporalCLI("workflow", "terminate", "-w", terminated.WorkflowID)
	terminated.AwaitGone()

	w.AwaitRounds(3)
	asked := slices.DeleteFunc(e.Audit(), func(r harness.Request) bool { return r.Object.Resource != "secrets" || r.Verb != "list" })
	assert.Len(t, asked, 1, "a right that no run needs is not asked for again and again")
}

func TestRayJobNeedsItsRightsButNoRestart(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Required)
	e.StartWorker()
	job := harness.RayJob("ray").Borrow("absent").YAML()

	requireRefused(t, e.Submit(job), run.ReasonRejected, "rayjobs")
	e.Grant(harness.Ray)

	e.Submit(job, "--grace", "all=1s").Ends(harness.Outcome{Reason: run.ReasonClusterNotFound})
}
