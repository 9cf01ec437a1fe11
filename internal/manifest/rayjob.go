package manifest

import (
	"regexp"
	"strings"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"

	"github.com/runtender/runtender/run"
)

// rayJob is KubeRay's ray.io/v1 RayJob.
type rayJob struct{}

func (rayJob) templates(workload *document) []template {
	var templates []template
	spec := workload.at("spec")
	// KubeRay ignores the cluster's spec when there is a selector, but it is still in the manifest.
	if cluster := spec.at("rayClusterSpec"); cluster.exists() {
		templates = append(templates, template{field: cluster.at("headGroupSpec", "template"), group: "headgroup"})
		for _, group := range cluster.at("workerGroupSpecs").items() {
			templates = append(templates, template{field: group.at("template"), group: group.at("groupName").text()})
		}
	}
	if submitter := spec.at("submitterPodTemplate"); submitter.exists() {
		templates = append(templates, template{field: submitter, auxiliary: true})
	}
	return templates
}

// borrowsCluster reports whether a RayJob runs on a cluster that is not its own.
func borrowsCluster(spec field) bool { return len(spec.at("clusterSelector").object()) > 0 }

func hasMode(spec field, mode rayv1.JobSubmissionMode) bool {
	return spec.at("submissionMode").text() == string(mode)
}

var shellWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// setCommand quotes the words, because an entrypoint is a line for a shell.
func (rayJob) setCommand(workload *document, _ field, command []string) {
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = word
		if !shellWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	workload.at("spec", "entrypoint").set(strings.Join(words, " "))
}

func (j rayJob) adapt(r *rendering) error {
	spec := r.workload.at("spec")
	if !borrowsCluster(spec) {
		r.own(spec.at("rayClusterSpec", "headServiceAnnotations"))
	}
	// In InteractiveMode the user submits the job, with an ID and an environment of their own.
	if !hasMode(spec, rayv1.InteractiveMode) {
		if id := spec.at("jobId"); id.text() != "" && borrowsCluster(spec) {
			r.warn(id, "gets the workload's name added, because a cluster takes each job ID once and would report the earlier job's outcome")
			id.set(id.text() + "-" + r.ref.Name)
		}
		if err := setRuntimeEnv(spec.at("runtimeEnvYAML"), r.env); err != nil {
			return err
		}
	}
	return r.replaceTimers(j.timers(r))
}

// timers returns the cleanup settings to submit. The one backstop that every operator accepts is
// shutdownAfterJobFinishes with a TTL; KubeRay refuses most deletion strategies beside it.
func (rayJob) timers(r *rendering) map[string]any {
	const shutdown, strategy, policy = "shutdownAfterJobFinishes", "deletionStrategy", "deletionPolicy" // the last is v1.4's
	spec := r.workload.at("spec")
	timers := map[string]any{strategy: nil, policy: nil}
	hasTimer := spec.at(shutdown).isTrue() || spec.at(strategy).exists() || spec.at(policy).exists()
	switch {
	case spec.at(shutdown).isTrue():
		timers[ttlField] = r.backstop()
	case borrowsCluster(spec): // which is not ours to shut down
	case isQueued(r.workload, r.spec): // Kueue would refuse the patch that turns shutdown off again
	case hasTimer || r.cleanup() != run.CleanupNever:
		timers[shutdown], timers[ttlField] = true, r.backstop()
	}
	return timers
}

// parseRuntimeEnv reads a runtimeEnvYAML as KubeRay does, into a document of its own.
func parseRuntimeEnv(text string) (*document, findings) {
	var r report
	env := &document{object: map[string]any{}}
	if documents := read(text, &r); len(documents) > 0 {
		env = documents[0]
	}
	return env, r.faults
}

// setRuntimeEnv adds variables to the Ray job itself, which on a borrowed cluster has no container of ours.
func setRuntimeEnv(runtimeEnv field, variables map[string]string) error {
	env, _ := parseRuntimeEnv(runtimeEnv.text()) // which check has done before
	env.at("env_vars").setAll(variables)
	text, err := write([]*document{env})
	if err != nil {
		return err
	}
	runtimeEnv.set(text)
	return nil
}
