//go:build e2e

package e2e

import (
	"testing"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func rayJobsLoseTheirSubmitters(t *testing.T) {
	e := harness.New(t)
	e.StartWorker()
	e.Apply(harness.YAML(harness.RayCluster("shared")))
	submitted := harness.RayJob("j").Borrow("shared").Mode(rayv1.K8sJobMode).Entrypoint("sleep 3600").
		Spec(func(s *rayv1.RayJobSpec) { s.SubmitterConfig = &rayv1.SubmitterConfig{BackoffLimit: new(int32(0))} }).YAML()

	for what, selector := range map[string]string{"pod": "--selector=" + batchv1.JobNameLabel + "=", "job": "--field-selector=metadata.name="} {
		r := e.Submit(submitted)
		r.UntilWatched()

		e.Kubectl("delete", what, selector+r.WorkflowID, "--wait=false")

		r.Ends(harness.Outcome{Reason: run.ReasonDisrupted, Says: []string{"submitter"}})
	}
}

func raysOwnStartTimeoutIsNamed(t *testing.T) {
	e := harness.New(t)
	e.StartWorker()
	needsGPU := func(s *rayv1.RayJobSpec) { s.EntrypointNumGpus = 1 }
	ownLimit := func(p *corev1.PodSpec) {
		p.Containers[0].Env = []corev1.EnvVar{{Name: "RAY_JOB_START_TIMEOUT_SECONDS", Value: "3"}}
	}

	status := e.Submit(harness.RayJob("j").Spec(needsGPU).Head(ownLimit).YAML(), "--cleanup=always").
		Ends(harness.Outcome{Reason: run.ReasonStartTimeout, Says: []string{"Ray gave up", "entrypoint_num_gpus"}})

	assert.Equal(t, "False", harness.Condition(status, run.ConditionStarted))
}

func refusedRayWorkersEndTheRunWithTheirOwnCause(t *testing.T) {
	e := harness.New(t)
	e.StartWorker()
	applyQuota(e, "pods: 1")

	e.Submit(harness.RayJob("j").Spec(brokenRayWorkers(1)).YAML(), impatient...).
		Ends(harness.Outcome{Reason: run.ReasonPodCreateDenied, Says: []string{"quota budget", "need 2"}})
}
