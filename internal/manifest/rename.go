package manifest

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// referents gives the kind that a field called name refers to, by the key of the object that holds
// it. Kubernetes uses these keys alike everywhere, so they also find references in KubeRay's
// options and in fields that are newer than our types.
var referents = map[string]string{
	"configMap": kindConfigMap, "configMapRef": kindConfigMap, "configMapKeyRef": kindConfigMap,
	"secret": kindSecret, "secretRef": kindSecret, "secretKeyRef": kindSecret,
	"nodePublishSecretRef": kindSecret, "imagePullSecrets": kindSecret,
}

// workloadNameLabels are those in which a controller puts the workload's name.
var workloadNameLabels = append([]string{"ray.io/originated-from-cr-name"}, jobNameLabels...)

// rename gives the workload and its companions their names for this attempt, and rewrites what
// refers to them.
func (r *rendering) rename() {
	r.chooseNames()
	r.rewriteMentions()
	for _, doc := range slices.Concat([]*document{r.workload}, r.companions) {
		doc.at("spec").walk(r.rewriteReference)
		name := r.ref.Name
		if doc != r.workload {
			name = r.renamed[wire.Companion{Kind: doc.kind, Name: doc.name}]
		}
		doc.at("metadata", "name").set(name)
		doc.at("metadata").remove("generateName")
	}
	for _, doc := range r.companions {
		if selector := doc.at("spec", "selector"); doc.kind == kindService && r.selectsOurPods(selector) {
			r.narrow(selector)
		}
	}
	for _, doc := range r.shared {
		for _, secret := range slices.Concat(doc.at("imagePullSecrets").items(), doc.at("secrets").items()) {
			if _, renamed := r.renamed[wire.Companion{Kind: kindSecret, Name: secret.at("name").text()}]; renamed {
				r.warn(secret, "names a Secret that is renamed for each attempt, which a shared %s cannot follow; name it in the pod instead", doc.kind)
			}
		}
	}
}

func (r *rendering) chooseNames() {
	r.renamed = map[wire.Companion]string{}
	choose := func(kind, name string) string {
		renamed := companionName(kind, r.ref.Name, name)
		if name == r.workload.name { // scripts rely on the two being the same
			renamed = r.ref.Name
		}
		r.renamed[wire.Companion{Kind: kind, Name: name}] = renamed
		return renamed
	}
	if spec := r.workload.at("spec"); r.ref.Kind == run.KindRayJob {
		r.renamed[wire.Companion{Kind: kindService, Name: r.workload.name + "-" + rayHeadSuffix}] = r.ref.Name + "-" + rayHeadSuffix
		if name := spec.at("rayClusterSpec", "headGroupSpec", "headService", "metadata", "name"); name.text() != "" {
			name.set(choose(kindService, name.text()))
		}
	}
	for _, doc := range r.companions {
		choose(doc.kind, doc.name)
	}
}

// rewriteReference is a visitor for [field.walk].
func (r *rendering) rewriteReference(f field) bool {
	kind := ""
	switch {
	case f.key == "annotations":
		return false
	case f.key == "name":
		kind = referents[f.parent.key]
	case f.key == "secretName":
		kind = kindSecret
	case f.key == "subdomain":
		kind = kindService
	case slices.Contains(workloadNameLabels, f.key),
		f.key == "values" && f.index >= 0 && slices.Contains(workloadNameLabels, f.parent.parent.at("key").text()):
		if f.text() != "" && f.text() == r.workload.name {
			f.set(r.ref.Name)
		}
	}
	if renamed, ok := r.renamed[wire.Companion{Kind: kind, Name: f.text()}]; ok {
		f.set(renamed)
	}
	return true
}

// selectsOurPods reports whether a Service's selector matches a pod of the workload.
func (r *rendering) selectsOurPods(selector field) bool {
	return len(selector.object()) > 0 && slices.ContainsFunc(r.templates, func(t template) bool {
		return !slices.ContainsFunc(selector.members(), func(label field) bool { return !r.podHas(t, label) })
	})
}

func (r *rendering) podHas(t template, label field) bool {
	switch {
	case t.at("metadata", "labels", label.key).value() == label.value():
		return true
	case slices.Contains(workloadNameLabels, label.key):
		return label.text() == r.ref.Name
	case slices.Contains(runLabels, label.key): // of an earlier run
		return true
	case r.ref.Kind == run.KindRayJob:
		return strings.HasPrefix(label.key, "ray.io/") && label.key != "ray.io/cluster" && !borrowsCluster(r.workload.at("spec"))
	}
	return label.key == batchv1.JobCompletionIndexAnnotation
}

// narrow makes a selector of the workload's pods leave out those of other runs of the same file.
func (r *rendering) narrow(selector field) {
	for key, value := range r.spec.Labels {
		if selector.at(key).exists() {
			selector.at(key).set(value)
		}
	}
	selector.setAll(r.identity())
}
