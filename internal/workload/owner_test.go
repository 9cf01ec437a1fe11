package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const name = "train-k3x9q2m7ab"

func object(objectName, token, attempt string, controller ...string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Name: objectName, Labels: map[string]string{run.LabelAttempt: attempt},
		Annotations: map[string]string{wire.AnnotationOwner: token, wire.AnnotationWorkload: name},
	}}
	if len(controller) > 0 {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: controller[0], Name: controller[1], UID: types.UID(controller[2]), Controller: new(true)}}
	}
	return pod
}

func TestOwnsPod(t *testing.T) {
	ref := wire.Ref{Kind: run.KindJob, Name: name, UID: "uid", Owner: "token", Attempt: 1}
	for title, c := range map[string]struct {
		pod  *corev1.Pod
		want bool
	}{
		"a pod of the Job is the run's":               {object("p", "token", "1", "Job", name, "uid"), true},
		"so is one that lost its token":               {object("p", "", "1", "Job", name, "uid"), true},
		"so is an orphan with the token":              {object("p", "token", "1"), true},
		"so is a pod of its RayCluster":               {object("p", "token", "1", "RayCluster", name+"-x7f2p", "c"), true},
		"and one named by an older KubeRay":           {object("p", "token", "1", "RayCluster", name+"-raycluster-x7f2p", "c"), true},
		"a stranger's pod with our labels is not":     {object("p", "", "1"), false},
		"nor is another run's":                        {object("p", "other", "1"), false},
		"nor another attempt's":                       {object("p", "token", "2"), false},
		"nor a pod of a copy of the Job":              {object("p", "token", "1", "Job", name+"-copy", "other"), false},
		"nor a pod of a Job that took the name":       {object("p", "token", "1", "Job", name, "other"), false},
		"nor a pod of the cluster of a copied RayJob": {object("p", "token", "1", "RayCluster", name+"-copy-x7f2p", "c"), false},
	} {
		t.Run(title, func(t *testing.T) { assert.Equal(t, c.want, ownsPod(ref, c.pod)) })
	}
}

func TestTraceGroupsObjectsByAttemptAndSkipsCopies(t *testing.T) {
	traces := trace([]cluster.Object{
		{Kind: cluster.Job, Object: object(name+"-copy", "token", "1")},
		{Kind: cluster.Job, Object: object(name, "", "1")},
		{Kind: cluster.RayCluster, Object: object(name+"-x7f2p", "token", "1")},
		{Kind: cluster.ConfigMap, Object: object("config-k3x9q2m7ab", "token", "1")},
	})
	require.Len(t, traces, 1)
	assert.True(t, traces[0].Orphaned)
	assert.Equal(t, run.KindRayJob, traces[0].Ref.Kind)
	assert.Equal(t, []wire.Companion{{Kind: "ConfigMap", Name: "config-k3x9q2m7ab"}}, traces[0].Ref.Companions)
}
