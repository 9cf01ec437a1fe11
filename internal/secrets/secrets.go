// Package secrets holds the policy "owned": a run may use a Secret that is labelled as its own
// or as shared. It reads nothing of a Secret but metadata, and writes nothing.
package secrets

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/internal/workload"
	"github.com/runtender/runtender/run"
)

// The labels that grant a Secret.
const (
	labelOwner  = "runtender.io/owner"
	labelShared = "runtender.io/shared"
)

var (
	secrets  = cluster.Source[metav1.PartialObjectMetadata]{Kind: cluster.Secret}
	accounts = cluster.Source[corev1.ServiceAccount]{Kind: cluster.ServiceAccount}
)

// Named returns the Secrets that an object refers to, sorted. It goes by the names of fields, so
// it covers every volume type, KubeRay's own references, and fields newer than our types.
func Named(object map[string]any) []string {
	found := map[string]bool{}
	walk("", object, found)
	delete(found, "")
	return slices.Sorted(maps.Keys(found))
}

func walk(field string, value any, found map[string]bool) {
	switch value := value.(type) {
	case string:
		if field == "secretName" {
			found[value] = true
		}
	case []any:
		for _, item := range value {
			walk(field, item, found)
		}
	case map[string]any:
		if name, ok := value["name"].(string); ok && slices.Contains(references, field) {
			found[name] = true
		}
		for key, item := range value {
			if !slices.Contains(freeForm, key) {
				walk(key, item, found)
			}
		}
	}
}

var (
	references = []string{"secret", "secretRef", "secretKeyRef", "nodePublishSecretRef", "imagePullSecrets"}
	freeForm   = []string{"metadata", "nodeSelector", "matchLabels", "rayStartParams", "volumeAttributes", "options", "status"}
)

// OfPod returns the Secrets that a pod uses, those that admission added included.
func OfPod(pod *corev1.Pod) []string {
	spec, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&pod.Spec) // a typed object always converts
	return Named(spec)
}

// OfAccount returns the pull secrets that a service account gives its pods, where it may be read.
func OfAccount(ctx context.Context, r cluster.Reader, namespace, name string) ([]string, error) {
	account, err := accounts.Get(ctx, r, namespace, name)
	if account == nil {
		if cluster.Unavailable(err) {
			err = nil // the pods will show them
		}
		return nil, err
	}
	var names []string
	for _, secret := range account.ImagePullSecrets {
		names = append(names, secret.Name)
	}
	return names, nil
}

// Denial is the policy's refusal.
type Denial struct {
	wire.Cause
	// Digest identifies the denied Secrets by name and version.
	Digest string
}

// Check returns nil if the run may use the Secrets. One that does not exist is not denied,
// and an error decides nothing.
func Check(ctx context.Context, r cluster.Reader, ref wire.Ref, names []string) (*Denial, error) {
	var causes, versions []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		secret, err := secrets.Get(ctx, r, ref.Namespace, name)
		if err != nil {
			return nil, err
		}
		if secret == nil || workload.MadeFor(ref, secret) {
			continue
		}
		if why := refusal(secret.Labels, ref.Logical); why != "" {
			causes = append(causes, fmt.Sprintf("Secret %q in namespace %s %s", name, ref.Namespace, why))
			versions = append(versions, name+"@"+secret.ResourceVersion)
		}
	}
	if len(causes) == 0 {
		return nil, nil
	}
	return &Denial{
		Digest: fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.Join(versions, "\n")))),
		Cause: wire.Cause{
			Reason:  run.ReasonSecretDenied,
			Message: wire.Clip(strings.Join(causes, "; ")),
			Hint:    fmt.Sprintf("have it labelled either %s=%s or %s=true", labelOwner, ref.Logical, labelShared),
		},
	}, nil
}

func refusal(labels map[string]string, logical string) string {
	owner, owned := labels[labelOwner]
	switch shared := labels[labelShared] == "true"; {
	case owned && shared:
		return "is labelled as both owned and shared"
	case owned && owner != logical:
		return fmt.Sprintf("belongs to %q", owner)
	case !owned && !shared:
		return "is labelled as neither owned nor shared"
	default:
		return ""
	}
}
