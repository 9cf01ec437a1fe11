package teardown

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
	"github.com/runtender/runtender/run"
)

const kueueFinalizer = "kueue.x-k8s.io/resource-in-use"

// plan says what is to be deleted now, and all that must go before the goal is reached.
func (t *teardown) plan(inventory workload.Inventory) (doomed, awaited []cluster.Object) {
	add := func(object cluster.Object, due bool) {
		awaited = append(awaited, object)
		if due && !object.Deleting() && !t.sent[object.GetUID()] {
			doomed = append(doomed, object)
		}
	}
	all := t.in.Goal == run.TeardownDeleted
	if all && inventory.Workload != nil {
		add(*inventory.Workload, !inventory.PodsFirst)
	}
	for _, object := range inventory.Compute {
		add(object, true)
	}
	for _, pod := range inventory.Pods {
		// A kept Job keeps its finished pods, and so its logs. The garbage collector deletes a pod that has a controller.
		controller := metav1.GetControllerOfNoCopy(pod)
		if kept := controller != nil && string(controller.UID) == t.in.Ref.UID && !diagnose.Active(pod); all || !kept {
			add(cluster.Object{Kind: cluster.Pod, Object: pod}, controller == nil)
		}
	}
	return doomed, awaited
}

func (t *teardown) delete(ctx context.Context, object cluster.Object) error {
	if object.Deleting() || t.sent[object.GetUID()] {
		return nil
	}
	err := t.client.Delete(ctx, object)
	t.sent[object.GetUID()] = err == nil
	return err
}

func (t *teardown) deleteCompanions(ctx context.Context) (remaining []cluster.Object, _ error) {
	var errs []error
	for _, companion := range t.in.Ref.Companions {
		kind, err := cluster.KindOf(companion.Kind)
		if err != nil {
			return nil, err
		}
		object, err := t.client.Lookup(ctx, kind, t.in.Ref.Namespace, companion.Name)
		if object != nil && workload.Owns(t.in.Ref, object) {
			remaining, err = append(remaining, *object), t.delete(ctx, *object)
		} else if t.in.Absent && cluster.Unavailable(err) {
			err = nil // the run was refused because it may not have this kind
		}
		errs = append(errs, err)
	}
	return remaining, errors.Join(errs...)
}

// releaseQuota deletes the Kueue Workload that an orphaning delete leaves holding quota.
// One that still has an owner is the garbage collector's, and a prebuilt one is its author's.
func (t *teardown) releaseQuota(ctx context.Context) (remaining []cluster.Object, _ error) {
	if !t.in.Ref.Queued || t.in.Ref.UID == "" {
		return nil, nil
	}
	admissions, kind, err := workload.Admissions(ctx, t.client.Live(), t.in.Ref)
	errs := []error{err}
	for _, admission := range admissions {
		if len(admission.OwnerReferences) > 0 || !workload.MadeByKueue(t.in.Ref, admission) {
			continue
		}
		object := cluster.Object{Kind: kind, Object: admission}
		remaining, errs = append(remaining, object), append(errs, t.delete(ctx, object))
		if at := slices.Index(admission.Finalizers, kueueFinalizer); object.Deleting() && at >= 0 {
			errs = append(errs, t.client.Patch(ctx, object, cluster.Patch{Metadata: map[string]any{
				"resourceVersion": admission.ResourceVersion,
				"finalizers":      slices.Delete(admission.Finalizers, at, at+1),
			}}))
		}
	}
	return remaining, errors.Join(errs...)
}

// retain marks the workload as torn down and kept. It is the last step, as the mark is the record.
func (t *teardown) retain(ctx context.Context, inventory workload.Inventory) error {
	until, keepFor := t.in.RetainUntil.UTC().Format(time.RFC3339), time.Duration(t.in.Ref.KeepFor)
	if t.in.Goal == run.TeardownArchived {
		until, keepFor = wire.Forever, 0
	}
	if marked := inventory.Workload.GetAnnotations()[wire.AnnotationRetainUntil]; marked == until || marked == wire.Forever {
		return nil
	}
	return t.client.Patch(ctx, *inventory.Workload, cluster.Patch{
		Metadata: map[string]any{"annotations": map[string]string{wire.AnnotationRetainUntil: until}},
		Spec:     inventory.Expiry(keepFor),
	})
}

// leave hands the workload back with the cleanup settings that its author wrote.
func (t *teardown) leave(ctx context.Context, inventory workload.Inventory) error {
	left := inventory.Compute
	if !t.in.Finished && inventory.Workload != nil {
		left = append([]cluster.Object{*inventory.Workload}, left...)
	}
	if inventory.Workload == nil {
		for _, pod := range inventory.Pods {
			left = append(left, cluster.Object{Kind: cluster.Pod, Object: pod})
		}
	}
	t.left = describe(left)
	if inventory.Workload == nil || len(t.in.Ref.Restore) == 0 {
		return nil
	}
	var patch cluster.Patch
	if err := json.Unmarshal(t.in.Ref.Restore, &patch); err != nil {
		return fmt.Errorf("restore the cleanup settings of %s: %w", inventory.Workload, err)
	}
	return t.client.Patch(ctx, *inventory.Workload, patch)
}
