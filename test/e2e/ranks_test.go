//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func TestFailedIndexedJobListsItsIndexes(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	job := harness.Job("shards").Script("echo shard $JOB_COMPLETION_INDEX", "[ $JOB_COMPLETION_INDEX = 1 ]").Spec(indexedPods(5)).
		Spec(func(s *batchv1.JobSpec) { s.BackoffLimit, s.BackoffLimitPerIndex = nil, new(int32(0)) })
	r := e.Submit(job.YAML())

	status := r.Ends(harness.Outcome{Reason: run.ReasonExitError, Says: []string{"failed indexes: 0,2-4"}, Teardown: run.TeardownRetained})

	assert.Equal(t, &run.Progress{Succeeded: 1, Failed: 4, Total: 5, FailedIndexes: "0,2-4"}, status.Progress)
	assert.Contains(t, e.CLI("status", r.ID).Stdout, "1 of 5 succeeded, 4 failed")
	assert.Equal(t, "shard 2\n", e.CLI("logs", r.ID, "--rank=2").OK().Stdout)
	assert.Contains(t, e.CLI("logs", r.ID, "--rank=5").Exits(2).Stderr, "ranks 0 to 4")
}

func TestCronJobAndPodRunOnceAsAJob(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	job := harness.Job("").Script("echo once").Object()
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	e.Apply(harness.YAML(
		harness.Object{"apiVersion": "batch/v1", "kind": "CronJob", "metadata": harness.Object{"name": "nightly"}, "spec": batchv1.CronJobSpec{
			Schedule: "@yearly", JobTemplate: batchv1.JobTemplateSpec{Spec: job.Spec},
		}},
		harness.Object{"apiVersion": "v1", "kind": "Pod", "metadata": harness.Object{"name": "probe"}, "spec": job.Spec.Template.Spec},
	))
	exports := e.Kubectl("get", "cronjob/nightly", "pod/probe", "-o", "yaml")

	for _, name := range []string{"nightly", "probe"} {
		status := e.Submit(exports, "--workload", name).Ends(harness.Outcome{Reason: run.ReasonCompleted, Logs: "once"})

		assert.Equal(t, [2]string{run.KindJob, name}, [2]string{status.Kind, status.Name})
		assert.Empty(t, status.Warnings)
	}
}
