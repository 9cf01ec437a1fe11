package submit

import (
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A right that was never granted rejects a run. One that has been taken away is waited for,
// since an earlier try may have used it.

// right is the right to create one kind in one namespace.
type right struct{ namespace, kind string }

func rightFor(body *unstructured.Unstructured) right {
	return right{body.GetNamespace(), body.GetKind()}
}

// hadRight reports whether this worker, or an earlier attempt of the run, has created such an object.
func (s *submission) hadRight(body *unstructured.Unstructured) bool {
	_, used := s.usedRights.Load(rightFor(body))
	return used || s.isRetry
}

// lacksRight tells the authorizer's refusal from admission's, which has the same status code.
func lacksRight(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(answerIn(err), " cannot create resource ")
}
