//go:build e2e

package rig

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// finalConditions are those by which Kubernetes, JobSet and Kubeflow say that a workload is over.
var finalConditions = []string{"Complete", "Completed", "Succeeded", "Failed"}

// Ended returns when a Job or an operator's workload finished, by the cluster's own timestamp. It is zero if it has not.
func Ended(workload any) time.Time {
	switch w := workload.(type) {
	case *batchv1.Job:
		for _, c := range w.Status.Conditions {
			if slices.Contains(finalConditions, string(c.Type)) && c.Status == corev1.ConditionTrue {
				return c.LastTransitionTime.Time
			}
		}
	case *unstructured.Unstructured:
		at, _ := time.Parse(time.RFC3339, endedAt(w)) // no text is the zero time
		return at
	}
	return time.Time{}
}

func endedAt(workload *unstructured.Unstructured) string {
	if workload.GetKind() == "RayJob" {
		at, _, _ := unstructured.NestedString(workload.Object, "status", "endTime")
		return at
	}
	conditions, _, _ := unstructured.NestedSlice(workload.Object, "status", "conditions")
	for _, condition := range conditions {
		fields, _ := condition.(map[string]any)
		if name, _ := fields["type"].(string); slices.Contains(finalConditions, name) && fields["status"] == "True" {
			at, _ := fields["lastTransitionTime"].(string)
			return at
		}
	}
	return ""
}
