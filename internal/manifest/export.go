package manifest

import (
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const ownPrefix = "runtender.io/"

// What the API server, its controllers, Kueue and an earlier run write on an object.
var (
	serverMetadata = []string{
		"uid", "resourceVersion", "generation", "selfLink", "managedFields",
		"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	}
	serverAnnotationPrefixes = []string{
		ownPrefix, corev1.LastAppliedConfigAnnotation, "batch.kubernetes.io/job-tracking",
		"batch.kubernetes.io/cronjob-scheduled-timestamp", "pv.kubernetes.io/", "volume.kubernetes.io/selected-node",
		"volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner",
	}
	runLabels      = []string{run.LabelName, run.LabelRunID, run.LabelAttempt}
	jobUIDLabels   = []string{batchv1.ControllerUidLabel, "controller-uid"}
	jobNameLabels  = []string{batchv1.JobNameLabel, "job-name"}
	kueuePodLabels = []string{"kueue.x-k8s.io/podset", "kueue.x-k8s.io/local-queue-name", "kueue.x-k8s.io/cluster-queue-name"}
)

// forgetServer removes what a cluster added to an object that was exported from it.
func forgetServer(doc *document, r *report) {
	metadata, spec := doc.at("metadata"), doc.at("spec")
	exported := metadata.at("uid").text() != "" || metadata.at("resourceVersion").text() != ""
	if owners := metadata.at("ownerReferences"); len(owners.list()) > 0 && !exported {
		r.warn(owners, "left out, because the run decides when this object goes")
	}
	if metadata.at("annotations", wire.AnnotationWorkload).exists() && spec.at(ttlField).number() >= backstopSeconds {
		spec.remove(ttlField) // an earlier run's backstop
	}
	if exported {
		metadata.remove("finalizers")
	}
	switch {
	case doc.kind == run.KindJob && !spec.at("manualSelector").isTrue():
		forgetJobSelector(doc)
	case doc.kind == kindService && exported:
		for _, address := range fixedAddresses(doc) {
			address.parent.remove(address.key)
		}
	case doc.kind == kindClaim && metadata.at("annotations", "pv.kubernetes.io/bound-by-controller").exists():
		spec.remove("volumeName")
	}

	doc.root().remove("status")
	metadata.remove("ownerReferences")
	forgetMetadata(metadata)
	if k := workloadKindOf(doc); k != nil {
		for _, t := range k.templates(doc) {
			forgetMetadata(t.at("metadata"))
			t.at("metadata", "labels").remove(kueuePodLabels...)
			t.at("metadata", "annotations").remove("kueue.x-k8s.io/workload")
		}
	}
}

func forgetMetadata(metadata field) {
	metadata.remove(serverMetadata...)
	metadata.at("labels").remove(runLabels...)
	maps.DeleteFunc(metadata.at("annotations").object(), func(key string, _ any) bool {
		return slices.ContainsFunc(serverAnnotationPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
}

// forgetJobSelector removes the selector and labels that the API server makes for each Job.
func forgetJobSelector(doc *document) {
	generated := slices.Concat(jobUIDLabels, jobNameLabels)
	doc.at("metadata", "labels").remove(generated...)
	doc.at("spec", "template", "metadata", "labels").remove(generated...)
	selector := doc.at("spec", "selector")
	selector.at("matchLabels").remove(generated...)
	if len(selector.at("matchLabels").object()) == 0 && !selector.at("matchExpressions").exists() {
		doc.at("spec").remove("selector")
	}
}

// fixedAddresses returns the fields of a Service that no two Services may share.
func fixedAddresses(service *document) []field {
	spec := service.at("spec")
	addresses := []field{spec.at("healthCheckNodePort")}
	if !isHeadless(service) {
		addresses = append(addresses, spec.at("clusterIP"), spec.at("clusterIPs"))
	}
	for _, port := range spec.at("ports").items() {
		addresses = append(addresses, port.at("nodePort"))
	}
	return slices.DeleteFunc(addresses, func(f field) bool { return !f.exists() || f.value() == "" })
}

func isHeadless(service *document) bool {
	return service.at("spec", "clusterIP").text() == corev1.ClusterIPNone
}
