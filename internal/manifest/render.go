package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	strictjson "sigs.k8s.io/json"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const managedByLabel = "app.kubernetes.io/managed-by"

// Attempt is what makes one attempt's objects differ from another's.
type Attempt struct {
	RunID string
	// Number counts from 1.
	Number int
	// Namespace is where the objects go. Empty leaves it out.
	Namespace string
	// Owner is the owner token. Empty leaves it out.
	Owner string
	// Annotations go on the workload, its pod templates and the renamed companions.
	Annotations map[string]string
	// Memory gives containers, by [wire.GroupContainer], a new memory limit in bytes. The request
	// grows alike; where there is no limit, this is the new request.
	Memory map[string]int64
}

// Objects are what an attempt creates.
type Objects struct {
	Workload *unstructured.Unstructured
	// Companions are renamed for the attempt, and go when the workload goes. Create them first.
	Companions []*unstructured.Unstructured
	// Shared keep their names, and carry no owner token.
	Shared []*unstructured.Unstructured
	// Pods holds every pod template of the workload.
	Pods []corev1.PodSpec
	// Ref lacks only the UID and the Secrets.
	Ref wire.Ref
	// Warnings include those of [Manifest.Warnings].
	Warnings []string
}

// A rendering is a copy of a manifest on its way to becoming one attempt's objects.
type rendering struct {
	*report
	spec    run.Spec
	attempt Attempt
	// writtenNamespace is the one that the documents name, if any does.
	writtenNamespace string

	workload           *document
	templates          []template
	companions, shared []*document

	ref wire.Ref
	// env is for every container.
	env map[string]string
	// renamed holds the new name of each companion.
	renamed map[wire.Companion]string
}

// Render returns the objects of one attempt. The same attempt always gives the same objects.
func (m *Manifest) Render(a Attempt) (*Objects, error) {
	r := m.newRendering(a)
	r.rename()
	if err := workloadKindOf(r.workload).adapt(r); err != nil {
		return nil, fmt.Errorf("rendering %s: %w", r.workload, err)
	}
	for _, t := range r.templates {
		r.adaptPod(t)
	}
	r.mark()
	return r.objects()
}

func (m *Manifest) newRendering(a Attempt) *rendering {
	r := &rendering{
		report:           &report{warnings: m.warnings.clone()},
		spec:             m.spec,
		attempt:          a,
		writtenNamespace: m.namespace,
		workload:         m.workload.clone(),
		ref: wire.Ref{
			Kind: m.Kind(), Namespace: a.Namespace, Name: run.WorkloadName(m.Name(), a.RunID, a.Number),
			Logical: m.Name(), RunID: a.RunID, Attempt: a.Number, Owner: a.Owner, KeepFor: m.keepFor(),
		},
	}
	r.templates = workloadKindOf(r.workload).templates(r.workload)
	for _, doc := range m.companions {
		if kinds[doc.kind].shared {
			r.shared = append(r.shared, doc.clone())
		} else {
			r.companions = append(r.companions, doc.clone())
		}
	}
	r.env = map[string]string{run.EnvRunID: a.RunID, run.EnvWorkload: r.ref.Name, run.EnvAttempt: strconv.Itoa(a.Number)}
	if m.spec.Results.PVC != "" {
		r.env[run.EnvResults] = resultsMount
	}
	maps.Copy(r.env, m.spec.Env)
	return r
}

// identity returns the labels that this attempt's pods have and no others do.
func (r *rendering) identity() map[string]string {
	return map[string]string{
		run.LabelName: nameLabel(r.ref.Logical), run.LabelRunID: r.ref.RunID, run.LabelAttempt: strconv.Itoa(r.ref.Attempt),
	}
}

// mark writes the namespace, the labels and the annotations.
func (r *rendering) mark() {
	owned := slices.Concat([]*document{r.workload}, r.companions)
	for _, doc := range slices.Concat(owned, r.shared) {
		r.label(doc.at("metadata", "labels"))
		doc.unstructured().SetNamespace(r.attempt.Namespace)
	}
	for _, doc := range owned {
		r.annotate(doc.at("metadata", "annotations"))
	}
	for _, t := range r.templates {
		r.label(t.at("metadata", "labels"))
		r.annotate(t.at("metadata", "annotations"))
	}
}

// annotate gives an object all that the reaper needs, should it be the last that is left of the run.
func (r *rendering) annotate(annotations field) {
	annotations.setAll(r.attempt.Annotations)
	annotations.setAll(map[string]string{
		wire.AnnotationWorkload: r.ref.Name,
		wire.AnnotationCleanup:  string(r.cleanup()),
		wire.AnnotationKeepFor:  r.ref.KeepFor.String(),
	})
	r.own(annotations)
}

func (r *rendering) label(labels field) {
	if !labels.at(managedByLabel).exists() {
		labels.at(managedByLabel).set("runtender")
	}
	labels.setAll(r.spec.Labels)
	labels.setAll(r.identity())
}

func (r *rendering) own(annotations field) {
	if r.attempt.Owner != "" {
		annotations.at(wire.AnnotationOwner).set(r.attempt.Owner)
	}
}

func (r *rendering) objects() (*Objects, error) {
	objects := &Objects{Workload: r.workload.unstructured(), Ref: r.ref, Warnings: r.warnings.list()}
	for _, doc := range r.companions {
		object := doc.unstructured()
		objects.Companions = append(objects.Companions, object)
		objects.Ref.Companions = append(objects.Ref.Companions, wire.Companion{Kind: doc.kind, Name: object.GetName()})
	}
	for _, doc := range r.shared {
		objects.Shared = append(objects.Shared, doc.unstructured())
	}
	for _, t := range r.templates {
		// Decoded as the API server does, so that a policy sees the pod that would run.
		var pod corev1.PodSpec
		data, err := json.Marshal(t.at("spec").value())
		if err == nil {
			err = strictjson.UnmarshalCaseSensitivePreserveInts(data, &pod)
		}
		if err != nil {
			return nil, fmt.Errorf("decoding %s of %s: %w", t.path(), r.workload, err)
		}
		objects.Pods = append(objects.Pods, pod)
	}
	return objects, nil
}
