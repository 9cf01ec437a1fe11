//go:build e2e

package harness

import (
	"fmt"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// RayJobBuilder changes a valid RayJob step by step.
type RayJobBuilder struct{ job rayv1.RayJob }

// RayJob starts from a RayJob in HTTPMode, with a head and no workers, whose entrypoint succeeds at once.
func RayJob(name string) *RayJobBuilder {
	return &RayJobBuilder{rayv1.RayJob{
		TypeMeta:   metav1.TypeMeta{APIVersion: "ray.io/v1", Kind: "RayJob"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       rayv1.RayJobSpec{Entrypoint: "true", SubmissionMode: rayv1.HTTPMode, RayClusterSpec: &RayCluster(name).Spec},
	}}
}

// RayCluster returns a small cluster with a head and no workers.
func RayCluster(name string) *rayv1.RayCluster {
	return &rayv1.RayCluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: "ray.io/v1", Kind: "RayCluster"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: rayv1.RayClusterSpec{RayVersion: "2.54.0", HeadGroupSpec: rayv1.HeadGroupSpec{
			RayStartParams: map[string]string{"num-cpus": "0", "object-store-memory": "100000000", "disable-usage-stats": "true"},
			Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
				TerminationGracePeriodSeconds: new(int64(1)),
				Containers:                    []corev1.Container{{Name: "head", Image: RayImage}},
			}},
		}},
	}
}

// Spec changes the RayJob's spec.
func (b *RayJobBuilder) Spec(change func(*rayv1.RayJobSpec)) *RayJobBuilder {
	change(&b.job.Spec)
	return b
}

// Head changes the spec of the head's pod template.
func (b *RayJobBuilder) Head(change func(*corev1.PodSpec)) *RayJobBuilder {
	change(&b.job.Spec.RayClusterSpec.HeadGroupSpec.Template.Spec)
	return b
}

// Entrypoint sets the shell command that Ray runs.
func (b *RayJobBuilder) Entrypoint(command string) *RayJobBuilder {
	return b.Spec(func(s *rayv1.RayJobSpec) { s.Entrypoint = command })
}

// Mode sets the submission mode.
func (b *RayJobBuilder) Mode(mode rayv1.JobSubmissionMode) *RayJobBuilder {
	return b.Spec(func(s *rayv1.RayJobSpec) { s.SubmissionMode = mode })
}

// Borrow has the job run on an existing cluster instead of its own.
func (b *RayJobBuilder) Borrow(cluster string) *RayJobBuilder {
	return b.Spec(func(s *rayv1.RayJobSpec) {
		s.RayClusterSpec, s.ClusterSelector = nil, map[string]string{"ray.io/cluster": cluster}
	})
}

// Stalled gives the head an init container that never ends: a cluster and a running pod, at no cost.
func (b *RayJobBuilder) Stalled() *RayJobBuilder {
	return b.Head(func(p *corev1.PodSpec) { p.InitContainers = append(p.InitContainers, Container("stall", Forever)) })
}

// Label labels the RayJob.
func (b *RayJobBuilder) Label(key, value string) *RayJobBuilder {
	metav1.SetMetaDataLabel(&b.job.ObjectMeta, key, value)
	return b
}

// YAML returns the RayJob as a manifest.
func (b *RayJobBuilder) YAML() string { return YAML(&b.job) }

// AwaitRayJob waits until a RayJob in the namespace exists and its status meets a condition.
func (e *Env) AwaitRayJob(name, what string, met func(rayv1.RayJobStatus) bool) rayv1.RayJobStatus {
	e.t.Helper()
	var job rayv1.RayJob
	e.Eventually(what, func() error {
		object, err := e.Dynamic.Resource(RayJobs).Namespace(e.Namespace).Get(e.t.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		job = rayv1.RayJob{}
		require.NoError(e.t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &job))
		if !met(job.Status) {
			return fmt.Errorf("the status of RayJob %s is:\n%s", name, JSON(job.Status))
		}
		return nil
	})
	return job.Status
}
