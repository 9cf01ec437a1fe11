package manifest

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"golang.org/x/text/width"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/runtender/runtender/run"
)

const (
	kindConfigMap      = "ConfigMap"
	kindSecret         = "Secret"
	kindService        = "Service"
	kindNetworkPolicy  = "NetworkPolicy"
	kindClaim          = "PersistentVolumeClaim"
	kindServiceAccount = "ServiceAccount"
)

// A kind is something that a run may create.
type kind struct {
	apiVersion string
	goType     reflect.Type
	// workload is nil for a companion.
	workload workloadKind
	// shared is true for a companion that keeps its name and outlives the run.
	shared bool
}

var kinds = map[string]kind{
	run.KindJob:        {apiVersion: "batch/v1", goType: reflect.TypeFor[batchv1.Job](), workload: job{}},
	run.KindRayJob:     {apiVersion: "ray.io/v1", goType: reflect.TypeFor[rayv1.RayJob](), workload: rayJob{}},
	kindConfigMap:      {apiVersion: "v1", goType: reflect.TypeFor[corev1.ConfigMap]()},
	kindSecret:         {apiVersion: "v1", goType: reflect.TypeFor[corev1.Secret]()},
	kindService:        {apiVersion: "v1", goType: reflect.TypeFor[corev1.Service]()},
	kindNetworkPolicy:  {apiVersion: "networking.k8s.io/v1", goType: reflect.TypeFor[networkingv1.NetworkPolicy]()},
	kindClaim:          {apiVersion: "v1", goType: reflect.TypeFor[corev1.PersistentVolumeClaim](), shared: true},
	kindServiceAccount: {apiVersion: "v1", goType: reflect.TypeFor[corev1.ServiceAccount](), shared: true},
}

// intendedKind returns the kind that differs from a word only in case, width or punctuation, if any does.
func intendedKind(word string) string {
	word = strings.TrimFunc(width.Fold.String(word), func(r rune) bool { return !unicode.IsLetter(r) })
	for _, kind := range append(slices.Collect(maps.Keys(kinds)), "List") {
		if strings.EqualFold(kind, word) {
			return kind
		}
	}
	return ""
}

// A workloadKind holds what differs between a Job and a RayJob.
type workloadKind interface {
	// templates returns the pod templates, that of the main container first.
	templates(workload *document) []template
	// check reports what the cluster would refuse, and what the spec asks that this workload cannot do.
	check(workload *document, spec run.Spec, r *report)
	// setCommand replaces what the workload runs.
	setCommand(workload *document, main field, command []string)
	// adapt makes the changes that are the kind's own. References are already rewritten; the
	// run's labels and environment come afterwards.
	adapt(r *rendering) error
}

// workloadKindOf returns nil unless the document is a workload.
func workloadKindOf(doc *document) workloadKind {
	if k := kinds[doc.kind]; k.apiVersion == doc.at("apiVersion").text() {
		return k.workload
	}
	return nil
}

// A template is a pod template of a workload.
type template struct {
	field
	// group is as in [wire.GroupContainer].
	group string
	// auxiliary is true for a pod that runs none of the user's work.
	auxiliary bool
}

// containers includes the init containers.
func (t template) containers() []field {
	return slices.Concat(t.at("spec", "initContainers").items(), t.at("spec", "containers").items())
}

// mainContainer returns the container with the given name. With none given, it is the one that
// kubectl logs would choose.
func (t template) mainContainer(name string) (field, bool) {
	containers := t.at("spec", "containers").items()
	named := func(name string) int {
		return slices.IndexFunc(containers, func(c field) bool { return c.at("name").text() == name })
	}
	i := named(name)
	if name == "" {
		i = max(named(t.at("metadata", "annotations", "kubectl.kubernetes.io/default-container").text()), 0)
	}
	if i < 0 || i >= len(containers) {
		return field{}, false
	}
	return containers[i], true
}

func (t template) containerNames() []string {
	var names []string
	for _, container := range t.at("spec", "containers").items() {
		names = append(names, container.at("name").text())
	}
	return names
}
