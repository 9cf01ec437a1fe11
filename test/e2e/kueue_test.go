//go:build e2e

package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

const (
	kueueQueueLabel    = "kueue.x-k8s.io/queue-name"
	kueuePriorityLabel = "kueue.x-k8s.io/priority-class"
)

// applyKueue makes the LocalQueue "team", with room for one [kueueJob] or one Ray head. Its
// ClusterQueue, and a priority class that preempts, are named after the namespace.
func applyKueue(e *harness.Env) {
	e.ApplyForTest(fmt.Sprintf(`
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: %[1]s}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: %[1]s}, value: 1000}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: %[1]s}
spec:
  namespaceSelector: {}
  preemption: {withinClusterQueue: LowerPriority}
  resourceGroups:
  - coveredResources: [cpu]
    flavors: [{name: %[1]s, resources: [{name: cpu, nominalQuota: 50m}]}]
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: team}, spec: {clusterQueue: %[1]s}}`, e.Namespace))
	e.Kubectl("wait", "localqueue/team", "--for=condition=Active", "--timeout", harness.Patience.String())
}

func wholeKueueQuota(c *corev1.Container) {
	c.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m")}
}

func kueueJob(name string) *harness.JobBuilder {
	return harness.Job(name).Label(kueueQueueLabel, "team").Main(wholeKueueQuota)
}

func stopKueue(e *harness.Env, policy string) {
	e.Kubectl("patch", "clusterqueue", e.Namespace, "--type=merge", "-p", fmt.Sprintf(`{"spec": {"stopPolicy": %q}}`, policy))
	active := strconv.FormatBool(policy == "None")
	e.Kubectl("wait", "clusterqueue/"+e.Namespace, "--for=condition=Active="+active, "--timeout", harness.Patience.String())
}

func TestKueuePreemptionIsOnlyAWait(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	applyKueue(e)
	const startTimeout = 30 * time.Second
	low := e.Submit(kueueJob("low").Held(harness.Hold).YAML(), "--start-timeout", startTimeout.String())
	low.UntilPhase(run.Running)

	high := e.Submit(kueueJob("high").Label(kueuePriorityLabel, e.Namespace).Held(harness.Hold).YAML())
	low.UntilPhase(run.Queued)
	queuedAt := time.Now()
	waiting := low.Until("a wait longer than the start timeout", func(run.Status) bool { return time.Since(queuedAt) > startTimeout+time.Second })
	high.Release()
	low.UntilPhase(run.Running)
	low.Release()
	status := low.Ends(harness.Succeeds)

	assert.Equal(t, run.ReasonPreempted, waiting.Reason, waiting.Message)
	assert.Equal(t, "True", harness.Condition(waiting, run.ConditionStarted))
	assert.Regexp(t, `Running Queued (Starting )?Running Succeeded]$`, fmt.Sprint(harness.Phases(status)))
	assert.Len(t, status.Attempts, 1)
	high.Ends(harness.Succeeds)
}

func TestKueueQueueThatIsFullOrStoppedIsAWait(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	applyKueue(e)
	stopKueue(e, "Hold")

	first := e.Submit(kueueJob("first").Held(harness.Hold).YAML(), impatient...)
	awaitQueued(t, first, run.ReasonWaitingForQueue, "team")
	stopKueue(e, "None")
	first.UntilPhase(run.Running)
	second := e.Submit(kueueJob("second").YAML(), impatient...)
	awaitQueued(t, second, run.ReasonWaitingForQueue, "team", "cpu")
	first.Release()

	first.Ends(harness.Succeeds)
	second.Ends(harness.Succeeds)
}

func TestKueueDeactivationEndsTheRun(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	applyKueue(e)
	r := e.Submit(kueueJob("unwanted").Script(harness.Forever).YAML())
	r.UntilPhase(run.Running)

	workload := strings.TrimSpace(e.Kubectl("get", "workloads", "-o", "name"))
	e.Kubectl("patch", workload, "--type=merge", "-p", `{"spec": {"active": false}}`)

	r.Ends(harness.Outcome{Reason: run.ReasonQueueRejected, Says: []string{"deactivated"}})
}

func TestOrphanedKueueJobGivesBackItsQuota(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()
	applyKueue(e)
	r := e.Submit(kueueJob("orphan").Script(harness.Forever).YAML())
	r.UntilPhase(run.Running)
	next := e.Submit(kueueJob("next").YAML())
	next.UntilReason(run.ReasonWaitingForQueue)

	e.Kubectl("delete", "job", r.WorkflowID, "--cascade=orphan", "--wait=false")

	r.Ends(harness.Outcome{Reason: run.ReasonDeleted})
	next.Ends(harness.Succeeds)
}

func TestKueueQueueThatIsMissingFailsTheRun(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker()

	r := e.Submit(harness.Job("j").Label(kueueQueueLabel, "nowhere").YAML(), "--grace", "all=1s")

	status := r.Ends(harness.Outcome{Reason: run.ReasonQueueRejected, Says: []string{"nowhere"}})
	assert.NotEmpty(t, status.Hint)
	assert.Equal(t, "False", harness.Condition(status, run.ConditionStarted))
}
