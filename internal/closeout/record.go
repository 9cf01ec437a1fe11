package closeout

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/runtender/runtender/internal/ids"
	"github.com/runtender/runtender/internal/kind/all"
	"github.com/runtender/runtender/internal/object"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const maxEventMessage = 1024

// Record writes a run's outcome down outside Temporal: in the store, and as a Kubernetes Event.
// Each is tried whatever becomes of the other.
func (c *Closer) Record(ctx context.Context, status run.Status) error {
	var storeErr error
	var storing sync.WaitGroup
	storing.Go(func() { storeErr = c.store(ctx, status) })
	announceErr := c.announce(ctx, status)
	storing.Wait()
	return errors.Join(storeErr, announceErr)
}

// Ended counts and logs a run's outcome. Call it once for each run.
func (c *Closer) Ended(status run.Status) {
	c.Metrics.Ended(status)
	c.logFor(status).Info("run ended", "phase", status.Phase, "reason", status.Reason, "teardown", status.Teardown.State)
}

func (c *Closer) logFor(status run.Status) *slog.Logger {
	return c.Log.With("run", status.ID, "namespace", status.Namespace, "workload", status.Workload)
}

func (c *Closer) store(ctx context.Context, status run.Status) error {
	if c.Store == nil {
		return nil
	}
	if err := c.Store.PutRecord(ctx, status); err != nil {
		return fmt.Errorf("write the record to the store: %w", err)
	}
	return nil
}

// announce leaves the Event, whose name is the same however often it is called.
func (c *Closer) announce(ctx context.Context, status run.Status) error {
	if status.Kind == "" || !c.Announces(status.Namespace) {
		return nil
	}
	t, err := all.Creatable(status.Kind)
	if err != nil {
		return err
	}
	severity := corev1.EventTypeNormal
	if status.Phase == run.Failed {
		severity = corev1.EventTypeWarning
	}
	message := fmt.Sprintf("run %s %s: %s", status.ID, strings.ToLower(string(status.Phase)), status.Message)
	now := metav1.Now()
	err = c.Cluster.CreateEvent(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: status.Namespace, Name: status.Workload + "." + ids.Derive(status.Owner)},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: t.APIVersion(), Kind: t.Kind, Namespace: status.Namespace, Name: status.Workload,
			UID: types.UID(wire.RefOf(status, len(status.Attempts)).UID),
		},
		Type: severity, Reason: string(status.Reason), Message: strings.ToValidUTF8(message[:min(len(message), maxEventMessage)], ""),
		Source: corev1.EventSource{Component: "runtender"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	// Without the right, or the namespace, another try would do no better.
	if answer := object.AnswerOf(err); answer == object.Forbidden || answer == object.Absent {
		c.logFor(status).Info("the outcome gets no Event", "cause", err.Error())
		return nil
	}
	return err
}
