package jobset

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	jobsetv1 "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/kind/job"
	"github.com/runtender/runtender/run"
)

var refusedJob = regexp.MustCompile(`(?m)^job "([^"]+)" creation failed with error: (.*)`)

// refusal finds something that JobSet could not create and still lacks. It says so only in Events.
func (j reader) refusal() (diagnose.Finding, bool) {
	who := "JobSet " + j.set.Name
	// An Event from before a restart may be about a Job that is only missing for the moment.
	restartedAt := j.since(jobsetv1.JobSetRestarting, metav1.ConditionTrue)

	if event, ok := j.Refusals(j.set, "", "JobCreationFailed"); ok && !event.Last.Before(restartedAt) {
		for _, line := range refusedJob.FindAllStringSubmatch(event.Text, -1) {
			name, answer := line[1], line[2]
			if _, made := j.job(name); !made && !strings.HasSuffix(answer, "already exists") {
				event.Text = answer
				return refusalOf(who, event), true
			}
		}
	}
	// The Service and the claims come before any Job.
	event, ok := j.Refusals(j.set, "", "HeadlessServiceCreationFailed", "PVCCreationFailed")
	if ok && len(j.jobs) == 0 && j.set.Status.Restarts == 0 {
		return refusalOf(who, event), true
	}
	return diagnose.Finding{}, false
}

func refusalOf(who string, event diagnose.Statement) diagnose.Finding {
	if strings.Contains(event.Text, " is invalid: ") {
		return diagnose.NewFinding(run.ReasonInvalidSpec, "correct that template in the manifest", "the cluster refuses what %s makes: %s", who, event.Text)
	}
	return diagnose.Refused(who, event, diagnose.Gang{})
}

// withoutExpectedRefusals hides the refusals with which exclusive placement holds a Job's other pods
// back until its first has a node.
func withoutExpectedRefusals(child job.Reader) job.Reader {
	uid := child.Job.UID
	if child.Job.Annotations[jobsetv1.ExclusiveKey] == "" || len(child.Events[uid]) == 0 {
		return child
	}
	child.Events = map[types.UID][]*corev1.Event{uid: slices.DeleteFunc(slices.Clone(child.Events[uid]), func(event *corev1.Event) bool {
		return strings.Contains(event.Message, `pod.kb.io" denied the request`)
	})}
	return child
}
