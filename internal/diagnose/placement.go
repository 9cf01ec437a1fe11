package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/runtender/runtender/run"
)

// Unplaced reports whether the scheduler has tried and failed to find a pod a node.
func Unplaced(pod *corev1.Pod) bool {
	placed := condition(pod, corev1.PodScheduled)
	return pod.Spec.NodeName == "" && placed.Status == corev1.ConditionFalse && placed.Reason != corev1.PodReasonSchedulingGated
}

// ReadPods adds what holds up each of the pods. A pod with no node counts only if needed is true.
func (r *Reading) ReadPods(s Surroundings, pods []*corev1.Pod, needed bool) {
	// A thousand pods held up alike are one finding, and one search of the nodes.
	weighed := map[string]bool{}
	for _, pod := range Filter(pods, Wanted) {
		verdict := s.group(pod) + condition(pod, corev1.PodScheduled).Message
		switch {
		case pod.Spec.NodeName != "":
			if found, ok := s.stuck(pod); ok {
				r.Problems = append(r.Problems, found)
			}
		case !needed:
		case len(pod.Spec.SchedulingGates) > 0:
			r.wait(gated(pod))
		case Unplaced(pod) && !weighed[verdict]:
			weighed[verdict] = true
			r.Add(s.unplaced(pod))
		}
	}
}

// Add files a finding: one with a grace is a problem, and one without is a wait.
func (r *Reading) Add(found Finding) {
	if found.Grace > 0 {
		r.Problems = append(r.Problems, found)
	} else {
		r.wait(found)
	}
}

func (r *Reading) wait(found Finding) {
	if r.Waiting == nil {
		r.Waiting = &found
	}
}

func gated(pod *corev1.Pod) Finding {
	var gates []string
	for _, gate := range pod.Spec.SchedulingGates {
		gates = append(gates, gate.Name)
	}
	found := NewFinding(run.ReasonSchedulingGated, "it goes on when the gate's owner lifts it",
		"pod %s waits at scheduling gate %s", pod.Name, strings.Join(gates, ", "))
	found.Since = pod.CreationTimestamp.Time
	return found
}

func (s Surroundings) unplaced(pod *corev1.Pod) Finding {
	placed := condition(pod, corev1.PodScheduled)
	answer, _, _ := strings.Cut(placed.Message, " preemption:")
	answer = strings.TrimSuffix(strings.TrimSuffix(answer, " no new claims to deallocate,"), ".")
	answer = strings.TrimSuffix(answer, ". not found")
	found := NewFinding(run.ReasonUnschedulable, "check the pod's requests, node selector, affinity and tolerations against the nodes",
		"pod %s fits no node: %s", pod.Name, answer)
	found.Grace = graceUnschedulable
	switch {
	case pod.Status.NominatedNodeName != "",
		ContainsAny(answer, "insufficient ", "too many pods") && slices.ContainsFunc(s.Nodes, fitsWhenEmpty(pod)):
		found = NewFinding(run.ReasonWaitingForCapacity, "it starts when other pods finish",
			"pod %s waits for room on a node: %s", pod.Name, answer)
	case ContainsAny(answer, "persistentvolumeclaim"):
		found.Hint = "create the claim, or see why it is not bound"
	}
	found.Since = placed.LastTransitionTime.Time
	return found
}

func fitsWhenEmpty(pod *corev1.Pod) func(*corev1.Node) bool {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	return func(node *corev1.Node) bool {
		if matches, err := affinity.Match(node); err != nil || !matches || node.Spec.Unschedulable {
			return false
		}
		if _, repelled := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations, repels, true); repelled {
			return false
		}
		for name, request := range requests {
			if request.Cmp(node.Status.Allocatable[name]) > 0 {
				return false
			}
		}
		return true
	}
}

// Refused explains a controller's failure to create pods, or an object that pods need.
func Refused(owner string, event Statement) Finding {
	answer := strings.TrimPrefix(event.Text, "Error creating: ")
	// The name of the pod that was not made differs at each try, and tells nothing.
	if _, cause, ok := strings.Cut(answer, " is forbidden: "); ok {
		answer = cause
	}
	found := NewFinding(run.ReasonPodCreateDenied, "change the pod to meet that rule, or ask the cluster's operator",
		"the pods of %s are refused: %s", owner, answer)
	found.Grace = gracePodCreateDenied
	switch {
	case QuotaUsedUp(answer):
		found = NewFinding(run.ReasonWaitingForQuota, "it starts when other pods in the namespace finish",
			"%s waits for quota: %s", owner, answer)
	case ContainsAny(answer, "exceeded quota"):
		found.Message = fmt.Sprintf("the pods of %s ask for more than the quota can ever hold: %s", owner, answer)
		found.Hint = "ask for less, or have the quota raised"
	case ContainsAny(answer, "service account"):
		found.Hint = "create the service account, or correct serviceAccountName"
	case ContainsAny(answer, "podsecurity"):
		found.Hint = "give the pod the securityContext that the namespace's Pod Security level requires"
	}
	found.Since = event.First
	return found
}
