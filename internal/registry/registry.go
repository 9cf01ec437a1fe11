// Package registry asks Temporal what a worker must know outside any workflow: which namespace
// this is, whether it has the search attributes, and what became of a run.
package registry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const requestTimeout = 5 * time.Second

// Registry is one Temporal namespace. It is safe for concurrent use.
type Registry struct {
	client    client.Client
	namespace string
	log       *slog.Logger

	id         atomic.Pointer[string]
	searchable atomic.Bool
}

// New sends no request.
func New(c client.Client, namespace string, log *slog.Logger) *Registry {
	r := &Registry{client: c, namespace: namespace, log: log}
	r.id.Store(new(""))
	return r
}

// ID returns the namespace's ID as of the last [Registry.Prepare].
func (r *Registry) ID() string { return *r.id.Load() }

// Searchable reports whether the search attributes were usable at the last [Registry.Prepare].
func (r *Registry) Searchable() bool { return r.searchable.Load() }

// Prepare learns the namespace's ID, which changes if the server is replaced. In a namespace that
// is new to it, it registers the search attributes where it may.
func (r *Registry) Prepare(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	described, err := r.client.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: r.namespace})
	if err != nil {
		return fmt.Errorf("describe Temporal namespace %s: %w", r.namespace, err)
	}
	id := described.GetNamespaceInfo().GetId()
	usable := r.usable(ctx)
	if fresh := *r.id.Swap(&id) != id; fresh && !usable {
		if err := r.register(ctx); err != nil {
			r.log.Info("runs get no search attributes until these are registered", "attributes", wire.SearchAttributes(), "cause", err.Error())
		}
		usable = r.usable(ctx)
	}
	r.searchable.Store(usable)
	return nil
}

// usable asks with a query, which needs no operator's rights and fails on any unknown attribute.
func (r *Registry) usable(ctx context.Context) bool {
	query := "WorkflowId = 'x' AND " + strings.Join(wire.SearchAttributes(), " = 'x' AND ") + " = 'x'"
	_, err := r.client.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: query})
	return err == nil
}

func (r *Registry) register(ctx context.Context) error {
	request := &operatorservice.AddSearchAttributesRequest{Namespace: r.namespace, SearchAttributes: map[string]enumspb.IndexedValueType{}}
	for _, name := range wire.SearchAttributes() {
		request.SearchAttributes[name] = enumspb.INDEXED_VALUE_TYPE_KEYWORD
	}
	if _, err := r.client.OperatorService().AddSearchAttributes(ctx, request); err != nil {
		return fmt.Errorf("register search attributes: %w", err)
	}
	return nil
}

// Fate is Temporal's definite answer about a run.
type Fate struct {
	// Open is true while the run's workflow may still act.
	Open bool
	// Terminated is true if it was terminated or timed out, and so ran no cleanup.
	Terminated bool
	// Status is from the memo, and zero if Temporal has forgotten the run.
	Status run.Status
}

// Fate asks about the current execution of a workflow ID, since a reset terminates the old one.
func (r *Registry) Fate(ctx context.Context, workflowID, owner string) (Fate, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	described, err := r.client.DescribeWorkflow(ctx, workflowID, "")
	if _, forgotten := errors.AsType[*serviceerror.NotFound](err); forgotten {
		return Fate{}, nil
	}
	if err != nil {
		return Fate{}, fmt.Errorf("describe workflow %s: %w", workflowID, err)
	}
	var status run.Status
	_ = described.GetMemoValue(wire.MemoStatus, &status) // a run that has not finished its first task has none
	if status.Owner != "" && status.Owner != owner {
		return Fate{}, nil // the ID has been used again, which it can be only once the run has closed
	}
	switch described.Status {
	case enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED, enumspb.WORKFLOW_EXECUTION_STATUS_FAILED, enumspb.WORKFLOW_EXECUTION_STATUS_CANCELED:
		return Fate{Status: status}, nil
	case enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED, enumspb.WORKFLOW_EXECUTION_STATUS_TIMED_OUT:
		return Fate{Terminated: true, Status: status}, nil
	default:
		return Fate{Open: true, Status: status}, nil
	}
}

// ClosedSince returns the IDs of the run workflows that were terminated or timed out since a time,
// and if failures is true, of those that failed or were canceled. It is only a hint, as visibility lags.
func (r *Registry) ClosedSince(ctx context.Context, since time.Time, failures bool) (map[string]bool, error) {
	closings := "'Terminated', 'TimedOut'"
	if failures {
		closings += ", 'Failed', 'Canceled'"
	}
	ctx, cancel := context.WithTimeout(ctx, 6*requestTimeout)
	defer cancel()
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf(
		"WorkflowType = '%s' AND ExecutionStatus IN (%s) AND CloseTime >= '%s'",
		run.WorkflowType, closings, since.UTC().Format(time.RFC3339))}
	ids := map[string]bool{}
	for {
		page, err := r.client.ListWorkflow(ctx, request)
		if err != nil {
			return ids, fmt.Errorf("list closed workflows: %w", err)
		}
		for _, execution := range page.GetExecutions() {
			ids[execution.GetExecution().GetWorkflowId()] = true
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return ids, nil
		}
	}
}
