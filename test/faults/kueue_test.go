//go:build e2e

package faults

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/runtender/runtender/test/rig"
)

var kueue = schema.GroupVersion{Group: "kueue.x-k8s.io", Version: "v1beta2"}

// wholeQuota is the CPU of a queue, and what each of its Jobs requests.
const wholeQuota = "50m"

// setUpKueue makes a flavor and a high priority, both named after the namespace.
func (w *world) setUpKueue(t *testing.T) {
	t.Helper()
	t.Cleanup(func() {
		for _, name := range []string{"clusterqueues", "resourceflavors", "workloadpriorityclasses"} {
			ours := metav1.ListOptions{LabelSelector: "world=" + w.Namespace}
			assert.NoError(t, w.Dynamic.Resource(kueue.WithResource(name)).DeleteCollection(context.WithoutCancel(t.Context()), metav1.DeleteOptions{}, ours))
		}
	})
	require.NoError(t, w.addToKueue(t.Context(), "resourceflavors", "", w.Namespace, fields{"kind": "ResourceFlavor"}), "the sandbox needs the addon kueue")
	require.NoError(t, w.addToKueue(t.Context(), "workloadpriorityclasses", "", w.Namespace, fields{"kind": "WorkloadPriorityClass", "value": 1000}))
}

func (w *world) addToKueue(ctx context.Context, resource, namespace, name string, body fields) error {
	body["apiVersion"] = kueue.String()
	body["metadata"] = fields{"name": name, "labels": fields{"world": w.Namespace}}
	_, err := w.Dynamic.Resource(kueue.WithResource(resource)).Namespace(namespace).Create(ctx, &unstructured.Unstructured{Object: body}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// isPreempted has a queue to itself, until a Job of higher priority takes the quota for a time.
func isPreempted(p *play) {
	queue := fmt.Sprintf("%s-%x", p.Namespace, p.rand.Uint32())
	p.until("the ClusterQueue", func() error {
		return p.addToKueue(p.ctx, "clusterqueues", "", queue, fields{"kind": "ClusterQueue", "spec": fields{
			"namespaceSelector": fields{},
			"preemption":        fields{"withinClusterQueue": "LowerPriority"},
			"resourceGroups": []fields{{
				"coveredResources": []string{"cpu"},
				"flavors":          []fields{{"name": p.Namespace, "resources": []fields{{"name": "cpu", "nominalQuota": wholeQuota}}}},
			}},
		}})
	})
	p.until("the LocalQueue", func() error {
		return p.addToKueue(p.ctx, "localqueues", p.Namespace, queue, fields{"kind": "LocalQueue", "spec": fields{"clusterQueue": queue}})
	})
	p.start(queuedJob(p.name, queue), nil)
	p.reach("Running")

	urgent := queuedJob(queue, queue)
	urgent.Labels["kueue.x-k8s.io/priority-class"] = p.Namespace
	p.until("the urgent Job", func() error {
		_, err := p.Admin.BatchV1().Jobs(p.Namespace).Create(p.ctx, urgent, metav1.CreateOptions{})
		return err
	})
	p.awaitMemo("the preemption", func(s status) bool { return s.Reason == "Preempted" })
	p.delete(p.Admin, "jobs", urgent.Name)
	p.finish(1)
}

func queuedJob(name, queue string) *batchv1.Job {
	job := rig.HeldJob(name)
	job.Labels = map[string]string{"kueue.x-k8s.io/queue-name": queue}
	job.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(wholeQuota)}
	return job
}
