//go:build e2e

package rig

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const fakeNode = "sandbox/fake"

// RealJob returns a Job whose one pod runs a shell script on the real node.
func RealJob(name, script string) *batchv1.Job {
	return &batchv1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: batchv1.JobSpec{
			BackoffLimit: new(int32(0)),
			Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
				RestartPolicy:                 corev1.RestartPolicyNever,
				TerminationGracePeriodSeconds: new(int64(1)),
				AutomountServiceAccountToken:  new(false),
				Containers:                    []corev1.Container{{Name: "main", Image: "busybox:1.36", Command: []string{"sh", "-c", script}}},
			}},
		},
	}
}

// FakeJob returns a Job whose pod succeeds at once on a fake node, without running.
func FakeJob(name string) *batchv1.Job {
	job := RealJob(name, "true")
	job.Spec.Template.Spec.NodeSelector = map[string]string{fakeNode: "true"}
	job.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Key: fakeNode, Operator: corev1.TolerationOpExists}}
	return job
}

// HeldJob returns a Job whose pod stays Running on a fake node.
func HeldJob(name string) *batchv1.Job {
	job := FakeJob(name)
	job.Spec.Template.Labels = map[string]string{"sandbox/hold": "true"}
	return job
}
