package manifest

import (
	"maps"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
)

// job is the batch/v1 Job.
type job struct{}

func (job) templates(workload *document) []template {
	return []template{{field: workload.at("spec", "template")}}
}

func isIndexed(spec field) bool {
	return spec.at("completionMode").text() == string(batchv1.IndexedCompletion)
}

func (j job) check(workload *document, spec run.Spec, r *report) {
	t := j.templates(workload)[0]
	if containers := t.at("spec", "containers"); len(containers.list()) == 0 {
		r.fault(containers, "needs at least one container")
	}
	for _, container := range t.containers() {
		if image := container.at("image"); !image.exists() {
			r.fault(image, "is required")
		}
	}
	policy := t.at("spec", "restartPolicy")
	if p := corev1.RestartPolicy(policy.text()); p != corev1.RestartPolicyNever && p != corev1.RestartPolicyOnFailure {
		r.fault(policy, "a Job needs Never or OnFailure here; Never keeps a failed pod and its log")
	}
	if ttl := workload.at("spec", ttlField); ttl.number() < 0 { // the server sees only the backstop
		r.fault(ttl, "must be 0 or more")
	}

	if spec.MainContainer != "" {
		if _, found := t.mainContainer(spec.MainContainer); !found {
			r.fault(t.at("spec", "containers"), "has no container %s for --main-container; choose from %.200q", quote(spec.MainContainer), strings.Join(t.containerNames(), ", "))
		}
		for _, count := range []field{workload.at("spec", "parallelism"), workload.at("spec", "completions")} {
			if count.number() > 1 {
				r.fault(count, "is %d, and --main-container needs a one-pod Job; make the other containers sidecars (initContainers with restartPolicy: Always) instead", count.number())
			}
		}
	}
	if spec.HeadlessService {
		if !isIndexed(workload.at("spec")) {
			r.fault(workload.at("spec", "completionMode"), "must be Indexed for --headless-service, since only then do pods have host names")
		}
		if subdomain := t.at("spec", "subdomain"); subdomain.text() != "" {
			r.fault(subdomain, "already names a Service; remove it, or leave out --headless-service")
		}
	}
}

func (job) setCommand(_ *document, main field, command []string) {
	list := make([]any, len(command))
	for i, word := range command {
		list[i] = word
	}
	main.at("command").set(list)
	main.remove("args")
}

func (j job) adapt(r *rendering) error {
	spec, t := r.workload.at("spec"), r.templates[0]

	// The API server gives a Job with no labels those of its pods, and ours would stop that.
	if labels := r.workload.at("metadata", "labels"); len(labels.object()) == 0 {
		labels.set(maps.Clone(t.at("metadata", "labels").object()))
	}
	if spec.at("manualSelector").isTrue() {
		r.narrow(spec.at("selector", "matchLabels"))
	}
	if r.spec.Retry.Max > 0 && !spec.at("backoffLimit").exists() && !spec.at("backoffLimitPerIndex").exists() {
		spec.at("backoffLimit").set(int64(0))
	}
	if r.spec.HeadlessService {
		j.addHeadlessService(r)
	}

	main, _ := t.mainContainer(r.spec.MainContainer) // which check has found
	r.ref.Container = main.at("name").text()
	r.ref.Decisive = r.spec.MainContainer != ""
	r.ref.Gang = t.at("spec", "subdomain").text() != ""
	for _, doc := range r.companions {
		r.ref.Gang = r.ref.Gang || doc.kind == kindService && isHeadless(doc)
	}

	if r.cleanup() == run.CleanupNever && !spec.at(ttlField).exists() {
		return nil
	}
	return r.replaceTimers(map[string]any{ttlField: r.backstop()})
}

func (job) addHeadlessService(r *rendering) {
	name := r.ref.Name + "-" + headlessSuffix
	service := &document{kind: kindService, name: name, object: map[string]any{
		"apiVersion": "v1",
		"kind":       kindService,
		"metadata":   map[string]any{"name": name},
		// Pods must find each other before any of them is ready.
		"spec": map[string]any{"clusterIP": corev1.ClusterIPNone, "publishNotReadyAddresses": true},
	}}
	service.at("spec", "selector").setAll(r.identity())
	r.companions = append(r.companions, service)
	r.templates[0].at("spec", "subdomain").set(name)
	r.env[run.EnvLeader] = r.ref.Name + "-0." + name
}
