package manifest

import (
	"strings"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/runtender/runtender/run"
)

// check tells early, in KubeRay's words, what its operator would refuse whatever its feature
// gates. KubeRay's own validators cannot serve: they import a client, read this process's gates
// and see no defaults. The rest is left to the operator.
func (j rayJob) check(workload *document, spec run.Spec, r *report) {
	ray := workload.at("spec")
	j.checkSubmission(ray, r)
	j.checkCluster(ray, r)
	j.checkCleanup(ray, r)
	j.checkRuntimeEnv(ray.at("runtimeEnvYAML"), r)

	if spec.MainContainer != "" {
		r.fault(workload.root(), "--main-container is for a Job; a RayJob ends with its Ray job, so leave it out")
	}
	if spec.HeadlessService {
		r.fault(workload.root(), "--headless-service is for an Indexed Job; KubeRay makes a RayJob's Services, so leave it out")
	}
	if spec.Results.PVC != "" && borrowsCluster(ray) {
		r.fault(ray.at("clusterSelector"), "--results cannot mount a claim in a cluster that already runs; mount it in the RayCluster, and write under $%s", run.EnvRunID)
	}
}

// refuse records a fault if a rule is broken.
func (r *report) refuse(broken bool, f field, problem string) {
	if broken {
		r.fault(f, "%s", problem)
	}
}

func (rayJob) checkSubmission(ray field, r *report) {
	backoffLimit := ray.at("backoffLimit")
	r.refuse(backoffLimit.number() < 0, backoffLimit, "backoffLimit must be a positive integer")
	r.refuse(backoffLimit.number() > 0 && borrowsCluster(ray), backoffLimit, "BackoffLimit is incompatible with ClusterSelector mode; use --retries instead")
	r.refuse(backoffLimit.number() > 0 && hasMode(ray, rayv1.InteractiveMode), backoffLimit, "BackoffLimit is incompatible with InteractiveMode; remove it")
	for _, deadline := range []field{ray.at("activeDeadlineSeconds"), ray.at("preRunningDeadlineSeconds")} {
		seconds, isNumber := deadline.value().(int64)
		r.refuse(isNumber && seconds <= 0, deadline, deadline.key+" must be a positive integer")
	}
	if !hasMode(ray, rayv1.SidecarMode) {
		return
	}
	submitter, config := ray.at("submitterPodTemplate"), ray.at("submitterConfig")
	policy := ray.at("rayClusterSpec", "headGroupSpec", "template", "spec", "restartPolicy")
	r.refuse(borrowsCluster(ray), ray.at("clusterSelector"), "ClusterSelector is not supported in SidecarMode; choose another submissionMode")
	r.refuse(submitter.exists(), submitter, "SidecarMode doesn't support SubmitterPodTemplate; remove it")
	r.refuse(config.exists(), config, "SidecarMode doesn't support SubmitterConfig; remove it")
	r.refuse(policy.text() != "" && policy.text() != string(corev1.RestartPolicyNever), policy, "restartPolicy for head Pod should be Never or unset when using SidecarMode")
}

func (j rayJob) checkCluster(ray field, r *report) {
	cluster, name := ray.at("rayClusterSpec"), ray.at("clusterSelector", "ray.io/cluster")
	r.refuse(!cluster.exists() && !borrowsCluster(ray), cluster, "one of RayClusterSpec or ClusterSelector must be set")
	r.refuse(borrowsCluster(ray) && name.text() == "", name, "cluster name in ClusterSelector should not be empty")
	if service := cluster.at("headGroupSpec", "headService", "metadata", "name"); service.text() != "" {
		r.checkValue(service, service.text(), validation.IsDNS1123Label, "")
	}
	for _, t := range j.templates(ray.doc) {
		containers := t.at("spec", "containers")
		r.refuse(len(containers.list()) == 0, containers, "should have at least one container")
	}
	for _, group := range cluster.at("workerGroupSpecs").items() {
		least, most := group.at("minReplicas"), group.at("maxReplicas")
		r.refuse(least.number() < 0, least, "worker group has negative minReplicas")
		r.refuse(most.number() < 0, most, "worker group has negative maxReplicas")
		if limit, isNumber := most.value().(int64); isNumber && limit >= 0 && least.number() > limit {
			r.fault(least, "worker group has minReplicas %d greater than maxReplicas %d", least.number(), limit)
		}
	}
}

func (rayJob) checkRuntimeEnv(runtimeEnv field, r *report) {
	env, faults := parseRuntimeEnv(runtimeEnv.text())
	for _, fault := range faults.kept {
		r.fault(runtimeEnv, "failed to unmarshal RuntimeEnvYAML at its line %d: %s", fault.line, strings.TrimPrefix(fault.text, "document 1: "))
	}
	variables := env.at("env_vars")
	r.refuse(variables.exists() && variables.object() == nil, runtimeEnv, "env_vars must map names to values, as in env_vars: {NAME: value}")
	for _, variable := range variables.members() {
		if _, isText := variable.value().(string); !isText {
			r.fault(runtimeEnv, "Ray takes only text in env_vars; put the value of %s in quotes", quote(variable.key))
		}
	}
}

// checkCleanup matters most: the operator sees the backstop in place of these settings.
func (rayJob) checkCleanup(ray field, r *report) {
	shutdown, ttl, suspend := ray.at("shutdownAfterJobFinishes").isTrue(), ray.at(ttlField), ray.at("suspend")
	r.refuse(suspend.isTrue() && !shutdown, suspend, "a RayJob with shutdownAfterJobFinishes set to false is not allowed to be suspended; set it to true")
	r.refuse(suspend.isTrue() && borrowsCluster(ray), suspend, "the ClusterSelector mode doesn't support the suspend operation; remove it")
	r.refuse(ttl.number() < 0, ttl, "TTLSecondsAfterFinished must be a non-negative integer")
	r.refuse(ttl.number() > 0 && !shutdown, ttl, "a RayJob with shutdownAfterJobFinishes set to false cannot have TTLSecondsAfterFinished; set it to true")

	strategy := ray.at("deletionStrategy")
	if !strategy.exists() {
		return
	}
	rules, onSuccess, onFailure := strategy.at("deletionRules").items(), strategy.at("onSuccess", "policy"), strategy.at("onFailure", "policy")
	r.refuse(len(rules) > 0 && shutdown, strategy, "spec.shutdownAfterJobFinishes and spec.deletionStrategy.deletionRules are mutually exclusive; keep one")
	r.refuse(len(rules) > 0 && (onSuccess.exists() || onFailure.exists()), strategy, "cannot use both legacy onSuccess/onFailure fields and deletionRules simultaneously; keep one")
	r.refuse(len(rules) == 0 && (!onSuccess.exists() || !onFailure.exists()), strategy, "DeletionStrategy requires either BOTH onSuccess and onFailure, OR the deletionRules field (cannot be empty)")
	policies := []field{onSuccess, onFailure}
	for _, rule := range rules {
		condition := rule.at("condition")
		r.refuse(condition.at("jobStatus").exists() == condition.at("jobDeploymentStatus").exists(), condition, "exactly one of JobStatus and JobDeploymentStatus must be set")
		policies = append(policies, rule.at("policy"))
	}
	for _, policy := range policies {
		switch rayv1.DeletionPolicyType(policy.text()) {
		case rayv1.DeleteCluster, rayv1.DeleteWorkers:
			r.refuse(borrowsCluster(ray), policy, "DeletionPolicyType '"+policy.text()+"' not supported when ClusterSelector is set; remove it")
		case rayv1.DeleteNone:
			r.refuse(shutdown, policy, "shutdownAfterJobFinishes is set to 'true' while deletion policy is 'DeleteNone'; keep one")
		case rayv1.DeleteSelf, "":
		default:
			r.fault(policy, "%s is not DeleteCluster, DeleteWorkers, DeleteSelf or DeleteNone", quote(policy.text()))
		}
	}
}
