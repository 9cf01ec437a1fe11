package activities

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.temporal.io/sdk/activity"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/manifest"
	"github.com/runtender/runtender/internal/secrets"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
	"github.com/runtender/runtender/run"
)

// submit makes an attempt's objects exist. Whatever the cluster says is a result, not an error,
// so that the workflow can show it.
func (a *activities) submit(ctx context.Context, in wire.SubmitInput) (wire.SubmitResult, error) {
	ctx, cancel := bound(ctx, in.Lease)
	defer cancel()
	s := &submission{activities: a}
	s.Searchable = a.Temporal.Searchable()
	objects, err := a.render(ctx, in)
	if err != nil {
		s.refuse(wire.Cause{Reason: run.ReasonInvalidSpec, Message: err.Error(), Hint: "correct the manifest; docs/manifests.md has the rules"})
		return s.SubmitResult, nil
	}
	s.Ref, s.Report.Warnings = objects.Ref, objects.Warnings
	s.Ref.Secrets = secrets.Named(objects.Workload.Object)
	if cause, refused := outOfScope(a.Scope, objects); refused {
		s.refuse(cause)
		s.Ref.Companions = nil
		return s.SubmitResult, nil
	}
	if in.AdoptOnly {
		s.Report.Phase = run.Pending
		s.settle(ctx, objects.Workload)
	} else if s.secretsAllowed(ctx, objects) {
		s.create(ctx, objects)
	}
	s.Report.Message, s.Report.Warnings = wire.Clip(s.Report.Message), wire.Warn(s.Report.Warnings)
	a.logFor(s.Ref).Info("submitted", "uid", s.Ref.UID, "phase", s.Report.Phase, "reason", s.Report.Reason)
	return s.SubmitResult, nil
}

func (a *activities) render(ctx context.Context, in wire.SubmitInput) (*manifest.Objects, error) {
	m, err := manifest.Load(in.Spec, "")
	if err != nil {
		return nil, err
	}
	info := activity.GetInfo(ctx)
	return m.Render(manifest.Attempt{
		RunID: in.RunID, Number: in.Attempt, Owner: in.Owner, Memory: in.Memory,
		Namespace: cmp.Or(m.Namespace(), a.Scope.Namespaces[0]),
		Annotations: map[string]string{
			wire.AnnotationWorkflowID: info.WorkflowExecution.ID,
			wire.AnnotationTaskQueue:  info.TaskQueue,
			wire.AnnotationTemporal:   a.Temporal.ID(),
		},
	})
}

type submission struct {
	*activities
	wire.SubmitResult
}

func (s *submission) refuse(cause wire.Cause) {
	cause.Message = wire.Clip(cause.Message)
	s.Report.Phase, s.Report.Cause, s.Absent = run.Failed, cause, true
}

func (s *submission) secretsAllowed(ctx context.Context, objects *manifest.Objects) bool {
	if !s.Scope.OwnedSecrets {
		return true
	}
	denial, err := s.Cluster.CheckSecrets(ctx, s.Ref, accountsOf(objects))
	switch {
	case err != nil:
		s.Report.Phase, s.Report.Cause, s.Slow = run.Pending, unanswered(fmt.Errorf("apply the Secret policy: %w", err)), true
	case denial != nil:
		// An earlier try may have created the workload, which is then the teardown's to find.
		s.refuse(denial.Cause)
		s.Report.Revocation, s.Absent = denial.Digest, false
	}
	return err == nil && denial == nil
}

// create makes the workload last, so that no pod waits on a companion. A crash before that leaves
// only objects with the owner token, which the next try adopts, or else the reaper deletes.
func (s *submission) create(ctx context.Context, objects *manifest.Objects) {
	var companions []cluster.Object
	for _, object := range slices.Concat(objects.Shared, objects.Companions) {
		found, err := s.ensure(ctx, object)
		shared := slices.Contains(objects.Shared, object)
		if found != nil && !shared && !workload.Owns(s.Ref, found) {
			s.settle(ctx, objects.Workload) // it is the run's after all if the workload controls it
		}
		if found == nil || !shared && !workload.Owns(s.Ref, found) {
			s.Report.Phase, s.Report.Cause = classify(object, found, err)
			s.settle(ctx, objects.Workload)
			return
		}
		if !shared {
			companions = append(companions, *found)
		}
	}
	found, err := s.ensure(ctx, objects.Workload)
	if found == nil || !workload.Owns(s.Ref, found) {
		s.Report.Phase, s.Report.Cause = classify(objects.Workload, found, err)
		s.Absent = s.Report.Phase != run.Pending
		s.Slow = !s.Absent
		return
	}
	s.adopt(objects.Workload, *found)
	s.attach(ctx, companions, *found)
}

// ensure creates an object. After any error it reads the object back, since a lost reply and a
// full quota both hide an earlier success. An error that comes with no object is the create's,
// unless the read could not tell.
func (s *submission) ensure(ctx context.Context, object *unstructured.Unstructured) (*cluster.Object, error) {
	kind, err := cluster.KindOf(object.GetKind())
	if err != nil {
		return nil, err
	}
	created, warnings, err := s.Cluster.Create(ctx, object)
	s.Report.Warnings = append(s.Report.Warnings, warnings...)
	if err == nil {
		return &cluster.Object{Kind: kind, Object: created}, nil
	}
	found, readErr := s.Cluster.Lookup(ctx, kind, object.GetNamespace(), object.GetName())
	if readErr != nil && !cluster.Unavailable(readErr) && definite(err) {
		return nil, readErr
	}
	return found, err
}

// settle learns whether the workload exists, when this try has not got as far as creating it.
func (s *submission) settle(ctx context.Context, rendered *unstructured.Unstructured) {
	kind, _ := cluster.KindOf(s.Ref.Kind)
	found, err := s.Cluster.Lookup(ctx, kind, s.Ref.Namespace, s.Ref.Name)
	switch {
	case found != nil && workload.Owns(s.Ref, found):
		s.adopt(rendered, *found)
	case err == nil, cluster.Unavailable(err):
		s.Absent = true
	default:
		s.Slow = true
	}
}

func (s *submission) adopt(rendered *unstructured.Unstructured, found cluster.Object) {
	// Admission may have suspended it. An object that was read back has only its metadata.
	stored, whole := found.Object.(*unstructured.Unstructured)
	if !whole {
		stored = rendered
	}
	suspended, _, _ := unstructured.NestedBool(stored.Object, "spec", "suspend")
	s.Ref.UID, s.Ref.Queued = string(found.GetUID()), suspended || !whole || found.GetLabels()[diagnose.QueueLabel] != ""
	s.Report.Phase, s.Report.Cause = run.Starting, wire.Cause{}
	if suspended {
		s.Report.Phase, s.Report.Cause = run.Queued, diagnose.Suspended(s.Ref.Kind, found)
	}
	s.Report.Since, s.Report.Generation, s.Absent = found.GetCreationTimestamp().Time, found.GetGeneration(), false
	s.Report.Memory = wire.Memory{Phase: s.Report.Phase, Since: s.Report.Since}
}

// attach lets the garbage collector take the companions with the workload, whoever deletes it.
func (s *submission) attach(ctx context.Context, companions []cluster.Object, owner cluster.Object) {
	reference := metav1.OwnerReference{
		APIVersion: owner.Kind.GroupVersion().String(), Kind: owner.Kind.Name,
		Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true),
	}
	for _, companion := range companions {
		if metav1.IsControlledBy(companion, owner) {
			continue
		}
		patch := cluster.Patch{Metadata: map[string]any{"ownerReferences": []metav1.OwnerReference{reference}}}
		if err := s.Cluster.Patch(ctx, companion, patch); err != nil {
			// Teardown and the reaper find it by its token all the same.
			s.logFor(s.Ref).Warn("a companion has no owner reference", "error", err.Error())
		}
	}
}
