//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func indexedPods(pods int32) func(*batchv1.JobSpec) {
	return func(s *batchv1.JobSpec) {
		s.CompletionMode, s.Completions, s.Parallelism = new(batchv1.IndexedCompletion), &pods, &pods
	}
}

func TestJobsOfEveryShape(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	failsWith := func(code int32, logs string) harness.Outcome {
		return harness.Outcome{Reason: run.ReasonExitError, ExitCode: code, Logs: logs, Teardown: run.TeardownRetained}
	}
	proxy := harness.Container("proxy", harness.Forever)
	legacySidecar := func(p *corev1.PodSpec) { p.Containers = append(p.Containers, proxy) }
	nativeSidecar := func(p *corev1.PodSpec) {
		p.InitContainers = []corev1.Container{proxy}
		p.InitContainers[0].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	}

	for name, tc := range map[string]struct {
		job   *harness.JobBuilder
		flags []string
		want  harness.Outcome
	}{
		"parallel pods all succeed": {
			job:  harness.Job("j").Script("echo shard").Spec(func(s *batchv1.JobSpec) { s.Parallelism, s.Completions = new(int32(2)), new(int32(3)) }),
			want: harness.Outcome{Reason: run.ReasonCompleted, Logs: "shard"},
		},
		"the index that failed is the cause, not those stopped for it": {
			job:  harness.Job("j").Spec(indexedPods(3)).Script(`[ "$JOB_COMPLETION_INDEX" = 1 ] && echo bad shard && exit 4`, harness.Forever),
			want: failsWith(4, "bad shard"),
		},
		"one index uses up backoffLimitPerIndex": {
			job: harness.Job("j").Spec(indexedPods(2)).Script(`[ "$JOB_COMPLETION_INDEX" = 0 ] || { echo bad shard; exit 6; }`).
				Spec(func(s *batchv1.JobSpec) { s.BackoffLimit, s.BackoffLimitPerIndex = nil, new(int32(0)) }),
			want: failsWith(6, "bad shard"),
		},
		"the failure that podFailurePolicy names is the cause, not an earlier one": {
			job: harness.Job("j").Spec(indexedPods(2)).Script(`[ "$JOB_COMPLETION_INDEX" = 0 ] && exit 1`, "sleep 3", "echo fatal", "exit 42").
				Spec(func(s *batchv1.JobSpec) {
					s.BackoffLimit = new(int32(6))
					s.PodFailurePolicy = &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
						Action:      batchv1.PodFailurePolicyActionFailJob,
						OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{Operator: batchv1.PodFailurePolicyOnExitCodesOpIn, Values: []int32{42}},
					}}}
				}),
			want: failsWith(42, "fatal"),
		},
		"successPolicy ends the other indexes": {
			job: harness.Job("j").Spec(indexedPods(2)).Script(`[ "$JOB_COMPLETION_INDEX" = 0 ] && echo leader done && exit`, harness.Forever).
				Spec(func(s *batchv1.JobSpec) {
					s.SuccessPolicy = &batchv1.SuccessPolicy{Rules: []batchv1.SuccessPolicyRule{{SucceededIndexes: new("0")}}}
				}),
			want: harness.Outcome{Reason: run.ReasonCompleted, Logs: "leader done"},
		},
		"a native sidecar does not spoil a success": {
			job:  harness.Job("j").Script("echo trained").Pod(nativeSidecar),
			want: harness.Outcome{Reason: run.ReasonCompleted, Logs: "trained"},
		},
		"a native sidecar is not blamed for a failure": {
			job:  harness.Job("j").Script("echo diverged", "exit 3").Pod(nativeSidecar),
			want: failsWith(3, "diverged"),
		},
		"mainContainer succeeds though a sidecar never exits": {
			job: harness.Job("j").Script("echo trained").Pod(legacySidecar), flags: []string{"--main-container=main"},
			want: harness.Outcome{Reason: run.ReasonCompleted, Logs: "trained"},
		},
		"mainContainer fails, and the Job that still runs is deleted": {
			job: harness.Job("j").Script("echo diverged", "exit 3").Pod(legacySidecar), flags: []string{"--main-container=main"},
			want: harness.Outcome{Reason: run.ReasonExitError, ExitCode: 3, Logs: "diverged"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e.For(t).Submit(tc.job.YAML(), tc.flags...).Ends(tc.want)
		})
	}
}

func TestOneFailedPodIsNotAFailedJob(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	r := e.Submit(harness.Job("second-try").Held(harness.Hold).Spec(func(s *batchv1.JobSpec) { s.BackoffLimit = new(int32(1)) }).YAML())

	evict(t, e, r)
	r.Release()

	assert.Len(t, r.Ends(harness.Succeeds).Attempts, 1)
}

func TestSidecarThatNeverExitsIsExplained(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	job := harness.Job("meshed").Pod(func(p *corev1.PodSpec) {
		p.Containers = append(p.Containers, harness.Container("proxy", harness.Forever))
	})

	status := e.Submit(job.YAML()).Until("word of the sidecar", func(s run.Status) bool {
		said := fmt.Sprint(s.Message, s.Hint, s.Warnings)
		return strings.Contains(said, "proxy") && strings.Contains(said, "--main-container")
	})

	assert.Equal(t, run.Running, status.Phase)
}
