package diagnose

import (
	"context"
	"errors"
	"net"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/runtender/runtender/internal/clip"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// Unanswered describes a request that is worth making again.
func Unanswered(err error) wire.Cause {
	_, network := errors.AsType[*net.OpError](err)
	if !network && (errors.Is(err, context.DeadlineExceeded) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)) {
		return wire.Cause{Message: clip.Text("the cluster is slow to answer: " + err.Error())}
	}
	return wire.Cause{
		Reason: run.ReasonClusterUnreachable, Message: clip.Text("the worker gets no answer from its cluster: " + err.Error()),
		Hint: "the run goes on when it does; runtender check says more",
	}
}
