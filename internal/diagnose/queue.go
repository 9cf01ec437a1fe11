package diagnose

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// QueueLabel names the Kueue queue of a workload.
const QueueLabel = "kueue.x-k8s.io/queue-name"

// Admission is what runtender reads of Kueue's Workload. It is the same in v1beta1 and v1beta2.
type Admission struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		QueueName string `json:"queueName"`
		Active    *bool  `json:"active"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func (a *Admission) condition(kind string) metav1.Condition {
	if found := meta.FindStatusCondition(a.Status.Conditions, kind); found != nil {
		return *found
	}
	return metav1.Condition{}
}

// Suspended says what a suspended workload waits for, as far as the workload itself shows it.
func Suspended(kind string, workload metav1.Object) wire.Cause {
	who := kind + " " + workload.GetName()
	if queue := workload.GetLabels()[QueueLabel]; queue != "" {
		return NewFinding(run.ReasonWaitingForQueue, "it starts when Kueue admits it", "%s waits in queue %s", who, queue).Cause
	}
	return NewFinding(run.ReasonSuspended, "it starts when spec.suspend is set to false", "%s is suspended", who).Cause
}

// ReadSuspension tells apart the workloads that all just show "suspend: true".
func (r *Reading) ReadSuspension(kind string, workload metav1.Object, since time.Time, admission *Admission) {
	r.Waiting = &Finding{Cause: Suspended(kind, workload), Since: since}
	if admission == nil {
		return
	}
	who, queue := kind+" "+workload.GetName(), admission.Spec.QueueName
	reserved, evicted, finished := admission.condition("QuotaReserved"), admission.condition("Evicted"), admission.condition("Finished")
	switch {
	case admission.Spec.Active != nil && !*admission.Spec.Active:
		r.Problems = append(r.Problems, NewFinding(run.ReasonQueueRejected, "ask whoever runs the queue why, then run it again",
			"Kueue deactivated %s in queue %s: %s", who, queue, cmp.Or(evicted.Message, "its Workload has spec.active set to false")))
	case finished.Status == metav1.ConditionTrue && finished.Reason == "FailedToStart":
		r.Problems = append(r.Problems, NewFinding(run.ReasonQueueRejected, "make the pod template agree with the queue's flavor",
			"Kueue could not start %s: %s", who, finished.Message))
	case reserved.Status == metav1.ConditionFalse && strings.Contains(reserved.Message, "Queue ") && strings.Contains(reserved.Message, "doesn't exist"):
		found := NewFinding(run.ReasonQueueRejected, "create the queue, or correct the label "+QueueLabel,
			"%s cannot be queued: %s", who, reserved.Message)
		found.Since, found.Grace = reserved.LastTransitionTime.Time, graceQueueMissing
		r.Problems = append(r.Problems, found)
	case evicted.Status == metav1.ConditionTrue && evicted.Reason == "Preempted":
		r.Waiting.Cause = NewFinding(run.ReasonPreempted, "it starts again when Kueue readmits it",
			"%s is back in queue %s: %s", who, queue, evicted.Message).Cause
	case reserved.Status == metav1.ConditionTrue && evicted.Status != metav1.ConditionTrue:
		r.Waiting.Cause = NewFinding(run.ReasonWaitingForQueue, r.Waiting.Hint, "%s has quota in queue %s and waits to be admitted", who, queue).Cause
	default:
		r.Waiting.Cause = NewFinding(run.ReasonWaitingForQueue, "it starts when Kueue admits it",
			"%s waits in queue %s: %s", who, queue, cmp.Or(reserved.Message, "Kueue has yet to consider it")).Cause
	}
}
