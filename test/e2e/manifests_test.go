//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func TestTwoRunsOfOneFileKeepTheirOwnCompanions(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	worker := e.StartWorker()
	const secret = "s3cr3t-of-"
	file := func(color string) string {
		return harness.Job("paint").
			Held(harness.Hold, `test "$TOKEN" = "$(echo s3cr3t-o)f-$(cat /settings/color)" && cat /settings/color > /dev/termination-log`).
			Mount("settings", corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}}}).
			Main(func(c *corev1.Container) {
				c.EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "token"}}}}
			}).YAML() + fmt.Sprintf(`---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {color: %s}}
---
{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {TOKEN: %s}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: paint}, spec: {podSelector: {matchLabels: {job-name: paint}}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: painter}}
`, color, secret+color)
	}
	runs := map[string]*harness.Run{}
	for _, color := range []string{"red", "blue"} {
		runs[color] = e.Submit(file(color), "--allow-inline-secrets")
	}
	for _, r := range runs {
		r.UntilPhase(run.Running)
	}

	for color, r := range runs {
		r.Release()
		status := r.Wait()
		require.Equal(t, run.Succeeded, status.Phase, harness.JSON(status))
		assert.Equal(t, color, status.Output)
		assert.NotContains(t, harness.JSON(status), secret)
		r.RequireGone()
	}
	assert.NotContains(t, worker.Stderr(), secret)
	assert.Contains(t, e.Kubectl("get", "serviceaccounts", "-o", "name"), "serviceaccount/painter", "what runs share stays")
}

func TestPodsFindEachOtherAfterTheRename(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	// Each pod ends only once it has reached the other, and the other has reached it.
	ring := harness.Job("ring").Script(
		"cd /tmp; touch ping; httpd -f -vv -p 8080 2> requests &",
		"other=$((1 - JOB_COMPLETION_INDEX))",
		`until wget -q -O /dev/null "http://ring-${other}.peers:8080/ping"; do sleep 0.5; done`,
		"until grep -q url:/ping requests; do sleep 0.5; done",
		"echo reached $other",
	).Spec(func(s *batchv1.JobSpec) {
		s.CompletionMode, s.Completions, s.Parallelism = new(batchv1.IndexedCompletion), new(int32(2)), new(int32(2))
		s.Template.Spec.Subdomain = "peers"
	}).YAML() + "---\n{apiVersion: v1, kind: Service, metadata: {name: peers}, spec: {clusterIP: None, selector: {job-name: ring}}}"

	for name, test := range map[string]struct {
		r    *harness.Run
		want []string
	}{
		"through a Service of the manifest": {e.Submit(ring), []string{"reached 0", "reached 1"}},
		"through --headless-service": {
			e.Submit(e.Example("multi-node.yaml"), "--headless-service"),
			[]string{"worker 1 got: greetings from multi-node-", "worker 2 got: greetings from multi-node-", "both workers have reported"},
		},
	} {
		status := test.r.Wait()
		require.Equal(t, run.Succeeded, status.Phase, "%s: %s", name, harness.JSON(status))
		assert.Empty(t, status.Warnings, name)
		for _, line := range test.want {
			assert.Contains(t, harness.JSON(status.LogTail), line, name)
		}
		test.r.RequireGone()
	}
}

func TestAServiceIsTheRunsByControllerReferenceNotByLooks(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	services := e.Kube.CoreV1().Services(e.Namespace)
	create := func(meta metav1.ObjectMeta) *corev1.Service {
		service := &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}}
		service, err := services.Create(t.Context(), service, metav1.CreateOptions{})
		require.NoError(t, err)
		return service
	}
	lookalike := func(r *harness.Run) *corev1.Service {
		return create(metav1.ObjectMeta{Name: r.WorkflowID + "-headless", Labels: map[string]string{
			"app.kubernetes.io/managed-by": "runtender", run.LabelName: "nodes", run.LabelRunID: r.ID, run.LabelAttempt: "1",
		}})
	}
	requireUntouched := func(service *corev1.Service) {
		now, err := services.Get(t.Context(), service.Name, metav1.GetOptions{})
		require.NoError(t, err)
		require.Equal(t, service.ResourceVersion, now.ResourceVersion)
	}
	job := harness.Job("nodes").Held(harness.Hold).Spec(func(s *batchv1.JobSpec) { s.CompletionMode = new(batchv1.IndexedCompletion) }).YAML()

	// A lookalike that is there first is not adopted.
	blocked := e.Submit(job, "--headless-service")
	first := lookalike(blocked)
	e.StartWorker()
	assert.Equal(t, run.ReasonNameConflict, blocked.Wait().Reason)
	requireUntouched(first)

	// One that takes the place of the run's own is not deleted, and one that the Job controls is.
	r := e.Submit(job, "--headless-service")
	r.UntilPhase(run.Running)
	require.NoError(t, services.Delete(t.Context(), r.WorkflowID+"-headless", metav1.DeleteOptions{}))
	second := lookalike(r)
	controlled := create(metav1.ObjectMeta{Name: "made-by-a-webhook", OwnerReferences: []metav1.OwnerReference{
		*metav1.NewControllerRef(e.Job(r.WorkflowID), batchv1.SchemeGroupVersion.WithKind("Job")),
	}})
	r.Release()
	assert.Equal(t, run.TeardownDeleted, r.Wait().Teardown.State)
	e.Eventually("the Job's Service to go", func() error {
		if _, err := services.Get(t.Context(), controlled.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return fmt.Errorf("reading it gives: %w", err)
		}
		return nil
	})
	requireUntouched(second)
}

func TestDryRuns(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	job := harness.Job("trial").YAML()
	file := e.File("trial.yaml", job+`---
{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {token: s3cr3t}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}`)

	t.Run("on the client need no server and print the same bytes", func(t *testing.T) {
		alone := e.For(t).With("KUBECONFIG="+e.File("empty", ""), "TEMPORAL_ADDRESS="+e.FreeAddress())
		args := []string{"run", file, "--dry-run=client", "--allow-inline-secrets", "--env", "A=1", "--env", "B=2", "--label", "team=vision"}
		result := alone.CLI(args...).OK()
		assert.Equal(t, result.Stdout, alone.CLI(args...).OK().Stdout)
		assert.Contains(t, result.Stdout, "name: trial-0000000000\n")
		assert.Equal(t, 4, strings.Count(result.Stdout, "team: vision"), "three objects and the pod")
		assert.NotContains(t, result.Stdout+result.Stderr, "s3cr3t")

		var list unstructured.UnstructuredList
		require.NoError(t, list.UnmarshalJSON([]byte(alone.CLI(append(args, "-o", "json")...).OK().Stdout)))
		assert.Len(t, list.Items, 3)
	})
	t.Run("on the server create nothing", func(t *testing.T) {
		e := e.For(t)
		result := e.CLI("run", file, "--dry-run=server", "--allow-inline-secrets").OK()
		assert.Equal(t, 2, strings.Count(result.Stderr, "would be created in namespace "+e.Namespace), result.Stderr)
		assert.Contains(t, result.Stderr, "ServiceAccount default exists")
		assert.NotContains(t, result.Stdout+result.Stderr, "s3cr3t")
		assert.Empty(t, e.Kubectl("get", "jobs,secrets", "-l", run.LabelRunID, "-o", "name"))
	})
	t.Run("on the server name all that it refuses", func(t *testing.T) {
		e := e.For(t)
		invalid := e.File("invalid.yaml", harness.Job("trial").Spec(func(s *batchv1.JobSpec) { s.Parallelism = new(int32(-1)) }).YAML()+
			"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, date: {a: b}}")
		result := e.CLI("run", invalid, "--dry-run=server").Exits(2)
		assert.Contains(t, result.Stderr, "spec.parallelism: Invalid value: -1")
		assert.Contains(t, result.Stderr, `unknown field "date"`)
		assert.Empty(t, result.Stdout)
	})
	t.Run("on the server tell a missing namespace from bad input", func(t *testing.T) {
		e := e.For(t)
		result := e.CLI("run", e.File("job.yaml", job), "--dry-run=server", "-n", e.Namespace+"-absent").Exits(4)
		assert.Contains(t, result.Stderr, "not found")
	})
}

func TestAFieldThatOurTypesLackReachesTheServer(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	// Only the server can refuse it, and only if it was sent.
	r := e.Submit(strings.Replace(harness.Job("future").YAML(), "\nspec:\n", "\nspec:\n  warpFactor: 9\n", 1))
	status := r.Wait()
	assert.Equal(t, run.ReasonInvalidSpec, status.Reason)
	assert.Contains(t, status.Message, `unknown field "spec.warpFactor"`)
	r.RequireGone()
}
