package activities

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.uber.org/mock/gomock"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/manifest"
	"github.com/runtender/runtender/internal/metrics"
	"github.com/runtender/runtender/internal/secrets"
	"github.com/runtender/runtender/internal/steps"
	"github.com/runtender/runtender/internal/steps/mocks"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
	"github.com/runtender/runtender/run"
)

var (
	anything   = gomock.Any()
	jobs       = schema.GroupResource{Group: "batch", Resource: "jobs"}
	errRefused = &net.OpError{Op: "dial", Err: errors.New("connection refused")}
)

// bench is the activities over mocks that expect no call but those that a test adds.
type bench struct {
	*activities
	env     *testsuite.TestActivityEnvironment
	cluster *mocks.MockClusterMockRecorder
	watch   *mocks.MockWatchMockRecorder
	logs    *mocks.MockLogsMockRecorder
	mocks   *gomock.Controller
}

func newBench(t *testing.T) *bench {
	t.Helper()
	c := gomock.NewController(t)
	kubernetes, watch, keeper, temporal := mocks.NewMockCluster(c), mocks.NewMockWatch(c), mocks.NewMockLogs(c), mocks.NewMockTemporal(c)
	temporal.EXPECT().ID().Return("installation").AnyTimes()
	temporal.EXPECT().Searchable().Return(true).AnyTimes()
	kubernetes.EXPECT().Watch(anything).Return(watch).AnyTimes()
	watch.EXPECT().Close().AnyTimes()
	keeper.EXPECT().Hold(anything).Return(func() {}).AnyTimes()
	keeper.EXPECT().Observe(anything, anything).AnyTimes()
	keeper.EXPECT().Kept(anything).AnyTimes()
	keeper.EXPECT().Forget(anything).AnyTimes()
	counters, err := metrics.New(nil)
	require.NoError(t, err)
	quiet := slog.New(slog.DiscardHandler)
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(quiet))
	return &bench{
		activities: &activities{steps.Services{
			Cluster: kubernetes, Logs: keeper, Temporal: temporal, Metrics: counters, Log: quiet, Scope: steps.Scope{Namespaces: []string{"ml"}},
		}},
		env: suite.NewTestActivityEnvironment(), cluster: kubernetes.EXPECT(), watch: watch.EXPECT(), logs: keeper.EXPECT(), mocks: c,
	}
}

func execute[In, Out any](b *bench, step func(context.Context, In) (Out, error), in In) (out Out, _ error) {
	b.env.RegisterActivity(step)
	value, err := b.env.ExecuteActivity(step, in)
	if err != nil {
		return out, err
	}
	return out, value.Get(&out)
}

func submitInput() wire.SubmitInput {
	return wire.SubmitInput{Spec: run.Spec{Manifest: manifest.FromImage("busybox:1.36", nil)}, RunID: "k3x9q2m7ab", Owner: "token", Attempt: 1}
}

func existing(token string) *cluster.Object {
	return &cluster.Object{Kind: cluster.Job, Object: &metav1.ObjectMeta{UID: "uid", Annotations: map[string]string{wire.AnnotationOwner: token}}}
}

func TestSubmitReadsBackAfterAnyError(t *testing.T) {
	forbidden := func(cause string) error { return apierrors.NewForbidden(jobs, "x", errors.New(cause)) }
	usedUp := forbidden("exceeded quota: q, requested: count/jobs.batch=1, used: count/jobs.batch=1, limited: count/jobs.batch=1")
	for name, c := range map[string]struct {
		createErr, readErr error
		found              *cluster.Object
		phase              run.Phase
		reason             run.Reason
		absent             bool
	}{
		"a lost reply is adopted":                   {createErr: context.DeadlineExceeded, found: existing("token"), phase: run.Starting},
		"an earlier try's Job is adopted":           {createErr: apierrors.NewAlreadyExists(jobs, "x"), found: existing("token"), phase: run.Starting},
		"so is one that took the last of the quota": {createErr: usedUp, found: existing("token"), phase: run.Starting},
		"a stranger's Job is a conflict":            {createErr: apierrors.NewAlreadyExists(jobs, "x"), found: existing("other"), phase: run.Failed, reason: run.ReasonNameConflict, absent: true},
		"a used-up quota is a wait":                 {createErr: usedUp, phase: run.Queued, reason: run.ReasonWaitingForQuota, absent: true},
		"a quota of zero is a rejection":            {createErr: forbidden("exceeded quota: q, requested: count/jobs.batch=1, used: count/jobs.batch=0, limited: count/jobs.batch=0"), phase: run.Failed, reason: run.ReasonRejected, absent: true},
		"no right to the kind is a rejection":       {createErr: forbidden("no"), readErr: forbidden("no"), phase: run.Failed, reason: run.ReasonRejected, absent: true},
		"a webhook's denial is a rejection":         {createErr: apierrors.NewBadRequest(`admission webhook "w" denied the request: no`), phase: run.Failed, reason: run.ReasonRejected, absent: true},
		"an unknown field is an invalid spec":       {createErr: apierrors.NewBadRequest("strict decoding error"), phase: run.Failed, reason: run.ReasonInvalidSpec, absent: true},
		"a conflict on the quota is tried again":    {createErr: apierrors.NewConflict(jobs, "x", errors.New("quota")), phase: run.Pending},
		"a refusal is not final until read back":    {createErr: forbidden("no"), readErr: errRefused, phase: run.Pending, reason: run.ReasonClusterUnreachable},
		"an unreachable cluster is tried again":     {createErr: errRefused, readErr: errRefused, phase: run.Pending, reason: run.ReasonClusterUnreachable},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.cluster.Create(anything, anything).Return(nil, nil, c.createErr)
			b.cluster.Lookup(anything, cluster.Job, "ml", "busybox-k3x9q2m7ab").Return(c.found, c.readErr)
			result, err := execute(b, b.submit, submitInput())
			require.NoError(t, err)
			assert.Equal(t, c.phase, result.Report.Phase)
			assert.Equal(t, c.reason, result.Report.Reason)
			assert.Equal(t, c.absent, result.Absent)
			assert.Equal(t, c.phase == run.Starting, result.Ref.UID == "uid")
		})
	}
}

func TestSubmitCreatesNothingThatItMayNot(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*bench, *wire.SubmitInput)
		want    run.Reason
	}{
		"a broken manifest":       {func(_ *bench, in *wire.SubmitInput) { in.Spec.Manifest = "kind: [" }, run.ReasonInvalidSpec},
		"a namespace not served":  {func(_ *bench, in *wire.SubmitInput) { in.Spec.Namespace = "other" }, run.ReasonRejected},
		"an account not allowed":  {func(b *bench, _ *wire.SubmitInput) { b.Scope.ServiceAccounts = []string{"trainer"} }, run.ReasonRejected},
		"a Secret that is denied": {denying(&secrets.Denial{Cause: wire.Cause{Reason: run.ReasonSecretDenied}}, nil), run.ReasonSecretDenied},
		"a Secret not yet read":   {denying(nil, errRefused), run.ReasonClusterUnreachable},
		"a run that is ending": {func(b *bench, in *wire.SubmitInput) {
			in.AdoptOnly = true
			b.cluster.Lookup(anything, anything, anything, anything)
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			b, in := newBench(t), submitInput()
			c.arrange(b, &in)
			result, err := execute(b, b.submit, in)
			require.NoError(t, err)
			assert.Equal(t, c.want, result.Report.Reason)
			assert.Empty(t, result.Ref.UID)
		})
	}
}

func denying(denial *secrets.Denial, err error) func(*bench, *wire.SubmitInput) {
	return func(b *bench, _ *wire.SubmitInput) {
		b.Scope.OwnedSecrets = true
		b.cluster.CheckSecrets(anything, anything, []string{"default"}).Return(denial, err)
	}
}

func TestSubmitCreatesCompanionsFirstAndWithinItsLease(t *testing.T) {
	b, in := newBench(t), submitInput()
	in.Spec.Manifest += "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: config}}"
	in.NotAfter = time.Now().Add(time.Minute)
	var kinds []string
	created := b.cluster.Create(anything, anything).Times(2).DoAndReturn(
		func(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, []string, error) {
			deadline, _ := ctx.Deadline()
			assert.True(t, deadline.Equal(in.NotAfter))
			kinds = append(kinds, object.GetKind())
			object.SetUID("uid")
			return object, nil, nil
		})
	b.cluster.Patch(anything, anything, anything).After(created)
	_, err := execute(b, b.submit, in)
	require.NoError(t, err)
	assert.Equal(t, []string{"ConfigMap", "Job"}, kinds)
}

func ended(phase run.Phase, reason run.Reason) workload.Observation {
	return workload.Observation{Found: true, Reading: diagnose.Reading{Outcome: &diagnose.Outcome{Phase: phase, Cause: wire.Cause{Reason: reason}}}}
}

var (
	starting = wire.AwaitInput{Last: wire.Report{Phase: run.Starting}}
	tails    = []run.LogTail{{Pod: "p", Container: "main", Text: "last words"}}
)

func TestAwaitTakesASuccessFromTheWatchAndReturnsItsTail(t *testing.T) {
	b := newBench(t)
	b.watch.Look(anything, anything, false).Return(ended(run.Succeeded, run.ReasonCompleted), nil)
	b.logs.Tail(anything, anything, anything).Return(wire.Evidence{Tails: tails})
	result, err := execute(b, b.await, starting)
	require.NoError(t, err)
	assert.Equal(t, run.Succeeded, result.Report.Phase)
	assert.Equal(t, wire.Evidence{Tails: tails}, result.Evidence)
}

func TestAwaitBelievesALiveReadOverAFatalWatch(t *testing.T) {
	b := newBench(t)
	b.watch.Look(anything, anything, false).Return(ended(run.Failed, run.ReasonDeleted), nil)
	b.watch.Look(anything, anything, true).Return(ended(run.Succeeded, run.ReasonCompleted), nil)
	b.logs.Tail(anything, anything, anything).Return(wire.Evidence{Warnings: []string{"the kubelet is down"}, NeedsTail: true})
	result, err := execute(b, b.await, starting)
	require.NoError(t, err)
	assert.Equal(t, run.Succeeded, result.Report.Phase)
	assert.Equal(t, wire.Evidence{NeedsTail: true}, result.Evidence)
}

func TestAwaitEndsNoRunOnAFatalWatchThatItCannotConfirm(t *testing.T) {
	b := newBench(t)
	b.watch.Changed().AnyTimes()
	b.watch.Look(anything, anything, false).Return(ended(run.Failed, run.ReasonDeleted), nil).AnyTimes()
	b.watch.Look(anything, anything, true).Return(workload.Observation{}, errRefused).AnyTimes()
	result, err := execute(b, b.await, starting)
	require.NoError(t, err)
	assert.Equal(t, run.Starting, result.Report.Phase)
	assert.Equal(t, run.ReasonClusterUnreachable, result.Report.Reason)
}

func TestAwaitHandsOverWhenTheWorkerStops(t *testing.T) {
	b, stop := newBench(t), make(chan struct{})
	b.env.SetWorkerStopChannel(stop)
	b.watch.Look(anything, anything, false).Return(workload.Observation{Found: true}, nil)
	b.watch.Changed().Do(func() { close(stop) })
	_, err := execute(b, b.await, starting)
	assert.ErrorContains(t, err, "HandOver")
}

func TestCaptureAfterACancelTakesOnlyTheWorkloadsOwnOutcome(t *testing.T) {
	stuck := workload.Observation{Reading: diagnose.Reading{Problems: []diagnose.Finding{{Cause: wire.Cause{Reason: run.ReasonInvalidImage}}}}}
	for want, seen := range map[run.Phase]workload.Observation{run.Succeeded: ended(run.Succeeded, run.ReasonCompleted), run.Starting: stuck} {
		b := newBench(t)
		b.watch.Look(anything, anything, true).Return(seen, nil)
		b.logs.Tail(anything, anything, anything).Return(wire.Evidence{Tails: tails})
		result, err := execute(b, b.capture, wire.CaptureInput{AwaitInput: starting, Tail: true})
		require.NoError(t, err)
		assert.Equal(t, want, result.Report.Phase)
		assert.Equal(t, tails, result.Evidence.Tails)
	}
}

func TestCaptureWaitsOutAnAPIServerThatIsDownAndKeepsAVerdictOnceSeen(t *testing.T) {
	b := newBench(t)
	b.watch.Look(anything, anything, true).Return(workload.Observation{}, errRefused)
	b.watch.Look(anything, anything, true).Return(ended(run.Succeeded, run.ReasonCompleted), nil)
	b.logs.Tail(anything, anything, anything).Return(wire.Evidence{NeedsTail: true})
	b.watch.Look(anything, anything, true).Return(ended(run.Failed, run.ReasonDeleted), nil)
	b.logs.Tail(anything, anything, anything).Return(wire.Evidence{Tails: tails})
	result, err := execute(b, b.capture, wire.CaptureInput{AwaitInput: starting, Tail: true})
	require.NoError(t, err)
	assert.Equal(t, run.Succeeded, result.Report.Phase)
	assert.Equal(t, tails, result.Evidence.Tails)
}

func TestCaptureGivesUpOnTheClusterAtItsTimeout(t *testing.T) {
	b := newBench(t)
	b.watch.Look(anything, anything, true).Return(workload.Observation{}, errRefused).MinTimes(1)
	result, err := execute(b, b.capture, wire.CaptureInput{AwaitInput: starting, Timeout: 1})
	require.NoError(t, err)
	assert.True(t, result.Unreachable)
}

func TestTeardownIsIncompleteOnlyAtItsOwnTimeout(t *testing.T) {
	stall := func(ctx context.Context, _ wire.TeardownInput, _ func([]string)) (run.Teardown, error) {
		<-ctx.Done()
		return run.Teardown{State: run.TeardownIncomplete, Remaining: []string{"Pod/p"}}, nil
	}
	b := newBench(t)
	b.cluster.TearDown(anything, anything, anything).DoAndReturn(stall)
	result, err := execute(b, b.teardown, wire.TeardownInput{Timeout: 1})
	require.NoError(t, err)
	assert.Equal(t, []string{"Pod/p"}, result.Remaining)

	b = newBench(t)
	b.cluster.TearDown(anything, anything, anything).DoAndReturn(stall)
	_, err = execute(b, b.teardown, wire.TeardownInput{Lease: wire.Lease{NotAfter: time.Now()}, Timeout: run.Duration(time.Hour)})
	assert.ErrorContains(t, err, "HandOver")
}

func TestRecordLeavesTheEventThoughTheStoreIsDown(t *testing.T) {
	b := newBench(t)
	store := mocks.NewMockStore(b.mocks)
	b.Store = store
	store.EXPECT().PutRecord(anything, anything).Return(errRefused)
	b.cluster.Announce(anything, anything)
	_, err := execute(b, b.record, wire.RecordInput{Status: run.Status{Kind: run.KindJob, Namespace: "ml"}})
	assert.ErrorContains(t, err, "write the record to the store")
}
