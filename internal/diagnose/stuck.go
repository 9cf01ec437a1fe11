package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
)

var (
	missingObject = regexp.MustCompile(`(?i)(secret|configmap) "([^"]+)" not found`)
	missingKey    = regexp.MustCompile(`couldn't find key (\S+) in (Secret|ConfigMap) (\S+)`)
)

// stuck says what keeps a pod that has a node from starting, if anything does.
func (s Surroundings) stuck(pod *corev1.Pod) (Finding, bool) {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := status.State.Waiting
		if waiting == nil {
			continue
		}
		who := fmt.Sprintf("container %s of pod %s", status.Name, pod.Name)
		image := specOf(pod, status.Name).Image
		switch waiting.Reason {
		case "InvalidImageName":
			return NewFinding(run.ReasonInvalidImage, "correct the image's name",
				"%s has the invalid image %q: %s", who, image, waiting.Message), true
		case "ErrImageNeverPull":
			return NewFinding(run.ReasonInvalidImage, "load the image on the node, or change imagePullPolicy",
				"%s needs image %q, which node %s lacks and may not pull", who, image, pod.Spec.NodeName), true
		case "ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "ImageInspectError", "SignatureValidationFailed":
			return s.cannotPull(pod, who, image, waiting), true
		case "CreateContainerConfigError", "CreateContainerError":
			return s.misconfigured(pod, who, waiting), true
		}
	}
	return s.cannotPrepare(pod)
}

func (s Surroundings) cannotPull(pod *corev1.Pod, who, image string, waiting *corev1.ContainerStateWaiting) Finding {
	// While the kubelet backs off, only the event may still hold the registry's answer.
	prefix := fmt.Sprintf("Failed to pull image %q: ", image)
	event, _ := s.Said(pod, prefix, "Failed")
	answer := cmp.Or(strings.TrimPrefix(event.Text, prefix), waiting.Message, waiting.Reason)
	found := NewFinding(run.ReasonImagePullFailed, "check the image's name, and that the node can reach its registry",
		"%s cannot pull image %q: %s", who, image, answer)
	found.Since, found.Grace = event.First, graceImagePull
	switch answer = strings.ReplaceAll(answer, image, ""); {
	case ContainsAny(answer, "toomanyrequests", "too many requests"):
		found.Hint = "the registry is limiting pulls; use a pull secret or a mirror"
	case ContainsAny(answer, "denied", "unauthorized", "forbidden", "authorization failed", "no basic auth"):
		found.Hint, found.Grace = "check the image's name and the pod's imagePullSecrets", graceImageMissing
	case ContainsAny(answer, "not found", "notfound", "manifest unknown", "name unknown", "no match for platform"):
		found.Hint, found.Grace = "check the image's name and tag, and that it was pushed for the node's platform", graceImageMissing
	}
	return found
}

func (s Surroundings) misconfigured(pod *corev1.Pod, who string, waiting *corev1.ContainerStateWaiting) Finding {
	found := NewFinding(run.ReasonConfigError, "correct the container's env, command or securityContext",
		"%s cannot be created: %s", who, waiting.Message)
	if what, ok := missing(pod, waiting.Message); ok {
		found.Message, found.Hint = who+" needs "+what, "create it, or correct its name in the manifest"
	} else if key := missingKey.FindStringSubmatch(waiting.Message); key != nil {
		found.Message = fmt.Sprintf("%s needs key %q of %s %s, which has no such key", who, key[1], key[2], key[3])
		found.Hint = "add the key, or correct its name in the manifest"
	}
	event, _ := s.Said(pod, waiting.Message, "Failed")
	found.Since, found.Grace = event.First, graceConfig
	return found
}

// missing names the Secret or ConfigMap whose absence the kubelet's text is about.
func missing(pod *corev1.Pod, text string) (string, bool) {
	match := missingObject.FindStringSubmatch(text)
	if match == nil {
		return "", false
	}
	kind := "ConfigMap"
	if strings.EqualFold(match[1], "secret") {
		kind = "Secret"
	}
	return fmt.Sprintf("%s %q in namespace %s, which does not exist", kind, match[2], pod.Namespace), true
}

// cannotPrepare finds a volume or a sandbox that fails. Only events tell of these, so they count
// while the pod has no sandbox and the kubelet has not gone on to pull an image.
func (s Surroundings) cannotPrepare(pod *corev1.Pod) (Finding, bool) {
	begun := slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses),
		func(status corev1.ContainerStatus) bool {
			return status.State.Waiting == nil || status.RestartCount > 0
		})
	if begun || condition(pod, corev1.PodReadyToStartContainers).Status == corev1.ConditionTrue {
		return Finding{}, false
	}
	if _, pulling := s.Said(pod, "", "Pulling"); pulling {
		return Finding{}, false
	}
	// The sandbox comes after the volumes, so its failure means that they were mounted.
	if event, ok := s.Said(pod, "", "FailedCreatePodSandBox"); ok {
		found := NewFinding(run.ReasonSandboxFailed, "check the node's network plugin and runtime, and the pod's runtimeClassName",
			"pod %s gets no sandbox on node %s: %s", pod.Name, pod.Spec.NodeName, event.Text)
		found.Since, found.Grace = event.First, graceSandbox
		return found, true
	}
	event, ok := s.Said(pod, "", "FailedMount", "FailedAttachVolume")
	if !ok {
		return Finding{}, false
	}
	found := NewFinding(run.ReasonMountFailed, "check the volume, its driver, and whether another node holds it",
		"pod %s cannot mount a volume: %s", pod.Name, event.Text)
	found.Since, found.Grace = event.First, graceMount
	// The kubelet follows the cause with a general "unable to attach or mount", so look for it by itself.
	absent, _ := s.Said(pod, `" not found`, "FailedMount")
	if what, ok := missing(pod, absent.Text); ok {
		found.Message = fmt.Sprintf("pod %s mounts %s", pod.Name, what)
		found.Hint, found.Grace = "create it, or correct its name in the manifest", graceMountMissing
	} else if ContainsAny(event.Text, "non-existent", "does not exist", "hostpath type check failed") {
		found.Hint, found.Grace = "create what the volume names, or correct it in the manifest", graceMountMissing
	}
	return found, true
}
