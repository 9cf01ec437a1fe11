package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/manifest"
	"github.com/runtender/runtender/internal/steps"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// classify is the one place that decides whether a failed create ends the run (Failed), waits
// for quota (Queued) or is tried again (Pending). found is somebody else's object of that name.
func classify(object *unstructured.Unstructured, found *cluster.Object, err error) (run.Phase, wire.Cause) {
	who := object.GetKind() + " " + object.GetName()
	if found != nil {
		return run.Failed, wire.Cause{
			Reason: run.ReasonNameConflict, Hint: "use another key or run ID, or delete that object",
			Message: fmt.Sprintf("%s in namespace %s exists already, and is not this run's", who, object.GetNamespace()),
		}
	}
	if !definite(err) {
		return run.Pending, unanswered(err)
	}
	answer := answerIn(err)
	rejected := wire.Cause{Reason: run.ReasonRejected, Message: fmt.Sprintf("the cluster refuses %s: %s", who, answer)}
	switch {
	case diagnose.QuotaUsedUp(answer):
		return run.Queued, wire.Cause{
			Reason: run.ReasonWaitingForQuota, Message: fmt.Sprintf("%s waits for quota: %s", who, answer),
			Hint: "it is created when other objects in the namespace go",
		}
	case deniedByAdmission(answer):
		rejected.Hint = "change the manifest to meet that rule, or ask the cluster's operator"
	case apierrors.IsNotFound(err) && strings.HasPrefix(answer, "namespaces "), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		rejected.Hint = "create the namespace, or choose another with -n"
	case apierrors.IsNotFound(err):
		rejected.Message = fmt.Sprintf("the cluster does not have the kind %s (%s)", object.GetKind(), object.GetAPIVersion())
		rejected.Hint = "install KubeRay; the worker needs no restart"
	case strings.Contains(answer, "exceeded quota"):
		rejected.Hint = "have the quota raised; it could not hold this even if it were unused"
	case apierrors.IsForbidden(err):
		rejected.Hint = "give the worker that right; runtender check lists what it lacks"
	default:
		return run.Failed, wire.Cause{
			Reason: run.ReasonInvalidSpec, Message: answer,
			Hint: "correct the manifest; --dry-run=server checks it without running it",
		}
	}
	return run.Failed, rejected
}

// definite reports whether the server has refused a create for a cause that asking again will not change.
func definite(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsRequestEntityTooLargeError(err) || deniedByAdmission(answerIn(err))
}

func deniedByAdmission(answer string) bool {
	return strings.Contains(answer, "denied the request") || strings.Contains(answer, "denied request")
}

// answerIn returns the API server's own words, if they are in err.
func answerIn(err error) string {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status.ErrStatus.Message
	}
	return ""
}

// unanswered describes a request that is worth making again.
func unanswered(err error) wire.Cause {
	_, network := errors.AsType[*net.OpError](err)
	if !network && (errors.Is(err, context.DeadlineExceeded) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)) {
		return wire.Cause{Message: wire.Clip("the cluster is slow to answer: " + err.Error())}
	}
	return wire.Cause{
		Reason: run.ReasonClusterUnreachable, Message: wire.Clip("the worker gets no answer from its cluster: " + err.Error()),
		Hint: "the run goes on when it does; runtender check says more",
	}
}

// outOfScope refuses the namespaces and service accounts that the worker was not given.
func outOfScope(scope steps.Scope, objects *manifest.Objects) (wire.Cause, bool) {
	if namespace := objects.Ref.Namespace; !scope.AllNamespaces && !slices.Contains(scope.Namespaces, namespace) {
		return wire.Cause{
			Reason: run.ReasonRejected, Hint: "choose one of those with -n, or add it to the worker's --namespaces",
			Message: fmt.Sprintf("this worker does not serve namespace %s, only %s", namespace, strings.Join(scope.Namespaces, ", ")),
		}, true
	}
	for _, account := range accountsOf(objects) {
		if len(scope.ServiceAccounts) > 0 && !slices.Contains(scope.ServiceAccounts, account) {
			return wire.Cause{
				Reason: run.ReasonRejected, Hint: "set serviceAccountName to one of those, or add it to the worker's --service-accounts",
				Message: fmt.Sprintf("this worker does not allow service account %q, only %s", account, strings.Join(scope.ServiceAccounts, ", ")),
			}, true
		}
	}
	return wire.Cause{}, false
}

// accountsOf returns the service accounts that the run would act as: those of its pods, and any
// whose token an inline Secret asks for.
func accountsOf(objects *manifest.Objects) []string {
	var accounts []string
	for _, pod := range objects.Pods {
		accounts = append(accounts, cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount, "default"))
	}
	for _, companion := range objects.Companions {
		if account := companion.GetAnnotations()[corev1.ServiceAccountNameKey]; account != "" {
			accounts = append(accounts, account)
		}
	}
	slices.Sort(accounts)
	return slices.Compact(accounts)
}
