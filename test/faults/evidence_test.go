//go:build e2e

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/history/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/runtender/runtender/test/rig"
)

// evidence is all that is known of one run, from sources that the workers do not control.
type evidence struct {
	name, id string
	want     want
	// bystander is an object that looks like the run's and is not, as in "jobs/train".
	bystander string

	// From Temporal.
	history  []entry
	canceled time.Time
	closed   time.Time
	closedAs string
	status   status

	// From the cluster: the workers' requests, every Job there has been, and what there was when
	// the run closed and when all runs had.
	requests       []rig.Request
	jobs           []rig.Sighting
	atClose, atEnd []object

	// stored is the store's record, if it has one.
	stored *status
}

// status is the part of a run's status that the promises speak of.
type status struct {
	ID, Phase, Reason, Message string
	ExitCode                   *int
	Warnings                   []string
	LogTail                    []struct{ Text string }
	Attempts                   []struct{ UID, Phase, Reason string }
	Teardown                   struct {
		State       string
		CompletedAt time.Time
		Remaining   []string
	}
}

// entry is JSON that a worker put into the history.
type entry struct {
	at   time.Time
	json string
}

type object struct {
	// target is as in "jobs/train".
	target  string
	attempt int
	// live is true for what is running or can still start.
	live bool
}

func (e *evidence) workload(attempt int) string {
	if attempt == 1 {
		return e.name + "-" + e.id
	}
	return fmt.Sprintf("%s-%s-%d", e.name, e.id, attempt)
}

// concerns goes by the run ID, which is in the name of everything that a run makes.
func (e *evidence) concerns(name string) bool { return strings.Contains(name, e.id) }

// gather completes the evidence of runs that have been played.
func (w *world) gather(t *testing.T, plays []*play) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for _, p := range plays {
		var events []*history.HistoryEvent
		require.NoError(t, rig.Until(ctx, "the history of "+p.workload(1), func() (err error) {
			events, err = w.History(ctx, p.workload(1))
			return err
		}))
		for _, event := range events {
			require.NoError(t, p.read(event), p.workload(1))
		}
	}
	records := w.awaitRecords(ctx, plays)
	objects, err := w.objects(ctx, metav1.ListOptions{})
	require.NoError(t, err)
	requests, err := w.account.Requests()
	require.NoError(t, err)
	jobs := w.Witness.All()
	for _, p := range plays {
		p.atEnd = filter(objects, func(o object) bool { return p.concerns(o.target) })
		p.requests = filter(requests, func(r rig.Request) bool { return p.concerns(r.Object.Name) })
		p.jobs = filter(jobs, func(s rig.Sighting) bool { return p.concerns(s.Name) && "jobs/"+s.Name != p.bystander })
		p.stored = records[p.id]
	}
}

func (e *evidence) read(event *history.HistoryEvent) error {
	at := event.GetEventTime().AsTime()
	note := func(payloads ...*common.Payload) {
		for _, payload := range payloads {
			e.history = append(e.history, entry{at, string(payload.GetData())})
		}
	}
	closed := func(as string, details *common.Payloads) error {
		e.closed, e.closedAs = at, as
		if len(details.GetPayloads()) == 0 {
			return nil
		}
		return json.Unmarshal(details.GetPayloads()[0].GetData(), &e.status)
	}
	switch a := event.GetAttributes().(type) {
	case *history.HistoryEvent_ActivityTaskCompletedEventAttributes:
		note(a.ActivityTaskCompletedEventAttributes.GetResult().GetPayloads()...)
	case *history.HistoryEvent_MarkerRecordedEventAttributes:
		note(a.MarkerRecordedEventAttributes.GetDetails()["result"].GetPayloads()...)
	case *history.HistoryEvent_WorkflowPropertiesModifiedEventAttributes:
		note(a.WorkflowPropertiesModifiedEventAttributes.GetUpsertedMemo().GetFields()["runtender"])
	case *history.HistoryEvent_WorkflowExecutionSignaledEventAttributes, *history.HistoryEvent_WorkflowExecutionCancelRequestedEventAttributes:
		if e.canceled.IsZero() {
			e.canceled = at
		}
	case *history.HistoryEvent_WorkflowExecutionCompletedEventAttributes:
		return closed("Succeeded", a.WorkflowExecutionCompletedEventAttributes.GetResult())
	case *history.HistoryEvent_WorkflowExecutionFailedEventAttributes:
		return closed("Failed", a.WorkflowExecutionFailedEventAttributes.GetFailure().GetApplicationFailureInfo().GetDetails())
	case *history.HistoryEvent_WorkflowExecutionCanceledEventAttributes:
		return closed("Canceled", a.WorkflowExecutionCanceledEventAttributes.GetDetails())
	}
	return nil
}

// objects lists the Jobs, pods and ConfigMaps of the namespace.
func (w *world) objects(ctx context.Context, options metav1.ListOptions) ([]object, error) {
	var all []object
	add := func(resource string, meta metav1.ObjectMeta, live bool) {
		attempt, _ := strconv.Atoi(meta.Labels["runtender.io/attempt"]) // zero is no attempt's
		all = append(all, object{resource + "/" + meta.Name, attempt, live})
	}
	pods, err := w.Admin.CoreV1().Pods(w.Namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	for _, pod := range pods.Items {
		add("pods", pod.ObjectMeta, pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed)
	}
	jobs, err := w.Admin.BatchV1().Jobs(w.Namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	for _, job := range jobs.Items {
		add("jobs", job.ObjectMeta, !rig.Finished(&job))
	}
	configMaps, err := w.Admin.CoreV1().ConfigMaps(w.Namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	for _, configMap := range configMaps.Items {
		add("configmaps", configMap.ObjectMeta, false)
	}
	return all, nil
}

// awaitRecords gives the store, which is up by now, time to catch up. What it still lacks is for the promises to judge.
func (w *world) awaitRecords(ctx context.Context, plays []*play) (records map[string]*status) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	_ = rig.Until(ctx, "the records", func() (err error) {
		if records, err = w.records(); err != nil {
			return err
		}
		jobs, err := w.Admin.BatchV1().Jobs(w.Namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		behind := func(p *play) bool { return records[p.id] == nil || records[p.id].awaitsStore() }
		held := func(job batchv1.Job) bool { return job.Annotations["runtender.io/awaits-store"] != "" }
		if slices.ContainsFunc(plays, behind) || slices.ContainsFunc(jobs.Items, held) {
			return errors.New("the store is behind")
		}
		return nil
	})
	return records
}

// keptForLogs is in the warning of a run whose pods wait for the store.
const keptForLogs = "the finished pods are kept"

func (s *status) awaitsStore() bool {
	return slices.ContainsFunc(s.Warnings, func(warning string) bool { return strings.Contains(warning, keptForLogs) })
}

// records reads the store's records, by run ID.
func (w *world) records() (map[string]*status, error) {
	records, bucket := map[string]*status{}, os.DirFS(w.bucket())
	return records, fs.WalkDir(bucket, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".json") {
			return err
		}
		text, err := fs.ReadFile(bucket, path)
		var record status
		if err == nil && json.Unmarshal(text, &record) == nil {
			records[record.ID] = &record
		}
		return err
	})
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}
