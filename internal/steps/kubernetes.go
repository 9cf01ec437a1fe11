package steps

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/secrets"
	"github.com/runtender/runtender/internal/teardown"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
	"github.com/runtender/runtender/run"
)

const maxEventMessage = 1024

// Kubernetes is the real [Cluster].
type Kubernetes struct{ *cluster.Client }

// CheckSecrets implements [Cluster].
func (k Kubernetes) CheckSecrets(ctx context.Context, ref wire.Ref, accounts []string) (*secrets.Denial, error) {
	names := slices.Clone(ref.Secrets)
	for _, account := range accounts {
		more, err := secrets.OfAccount(ctx, k.Live(), ref.Namespace, account)
		if err != nil {
			return nil, err
		}
		names = append(names, more...)
	}
	return secrets.Check(ctx, k.Live(), ref, names)
}

// TearDown implements [Cluster].
func (k Kubernetes) TearDown(ctx context.Context, in wire.TeardownInput, progress func([]string)) (run.Teardown, error) {
	return teardown.Run(ctx, k.Client, in, progress)
}

// Announce implements [Cluster].
func (k Kubernetes) Announce(ctx context.Context, status run.Status) error {
	kind, err := cluster.KindOf(status.Kind)
	if err != nil {
		return err
	}
	now, severity := metav1.NewTime(time.Now()), corev1.EventTypeNormal
	if status.Phase == run.Failed {
		severity = corev1.EventTypeWarning
	}
	message := fmt.Sprintf("run %s %s: %s", status.ID, strings.ToLower(string(status.Phase)), status.Message)
	_, err = k.Typed.CoreV1().Events(status.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: status.Workload + "." + wire.DeriveID(status.Owner)},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: kind.GroupVersion().String(), Kind: kind.Name, Namespace: status.Namespace, Name: status.Workload,
			UID: types.UID(wire.RefOf(status, len(status.Attempts)).UID),
		},
		Type: severity, Reason: string(status.Reason), Message: strings.ToValidUTF8(message[:min(len(message), maxEventMessage)], ""),
		Source: corev1.EventSource{Component: "runtender"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("leave an Event: %w", err)
	}
	return nil
}

// Watch implements [Cluster].
func (k Kubernetes) Watch(ref wire.Ref) Watch { return &watch{View: k.View(), ref: ref} }

type watch struct {
	*cluster.View
	ref wire.Ref
	// secretsOf holds the generation at which each pod's Secrets were added to ref.
	secretsOf map[types.UID]int64
}

func (w *watch) reader(live bool) cluster.Reader {
	if live {
		return w.Live()
	}
	return w.View
}

func (w *watch) Look(ctx context.Context, memory wire.Memory, live bool) (workload.Observation, error) {
	return workload.ObserveAgain(ctx, w.reader(live), w.ref, memory)
}

func (w *watch) CheckSecrets(ctx context.Context, seen workload.Observation, live bool) (*secrets.Denial, error) {
	read := make(map[types.UID]int64, len(seen.Pods))
	for _, pod := range seen.Pods {
		if generation, ok := w.secretsOf[pod.UID]; !ok || generation != pod.Generation {
			w.ref.Secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(w.ref.Secrets, secrets.OfPod(pod)))))
		}
		read[pod.UID] = pod.Generation
	}
	w.secretsOf = read
	return secrets.Check(ctx, w.reader(live), w.ref, w.ref.Secrets)
}
