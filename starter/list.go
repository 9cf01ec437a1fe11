package starter

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/runtender/runtender/run"
)

// Pages start small, since most callers want the newest few, and grow to the server's usual limit.
const (
	firstPageSize = 100
	maxPageSize   = 1000
)

// List yields the runs that pass the filter, newest first and less their logs and, unless the filter asks for it, their output.
// It needs no worker, and reads only as many pages as the caller's loop takes. An error ends it.
func (c *Client) List(ctx context.Context, f Filter) iter.Seq2[run.Status, error] {
	listed := c.executions(ctx, f)
	if f.WithOutput {
		listed = c.withOutputs(ctx, listed)
	}
	return func(yield func(run.Status, error) bool) {
		for e, err := range listed {
			if !yield(e.status, err) {
				return
			}
		}
	}
}

// executions puts runs in order of creation, which Temporal cannot do: it lists open workflows by
// start and closed ones by close. Neither precedes creation, so a run can be yielded as soon as
// both listings have gone past the time of its own.
func (c *Client) executions(ctx context.Context, f Filter) iter.Seq2[execution, error] {
	return func(yield func(execution, error) bool) {
		listings := f.listings(c.queue)
		var held []execution
		owners := map[string]bool{}
		for len(listings) > 0 {
			page, err := c.nextPage(ctx, listings[0])
			if err != nil {
				yield(execution{}, fmt.Errorf("listing runs: %w", err))
				return
			}
			for _, e := range page {
				// A run is listed twice if it was reset, or closes between two pages.
				if token := e.status.Owner; token != "" && owners[token] {
					continue
				}
				if owners[e.status.Owner] = true; f.matches(e.status) {
					held = append(held, e)
				}
			}
			listings = slices.DeleteFunc(listings, func(l *listing) bool { return l.done })
			slices.SortStableFunc(listings, func(a, b *listing) int { return b.reached.Compare(a.reached) })
			slices.SortStableFunc(held, func(a, b execution) int { return b.status.CreatedAt.Compare(a.status.CreatedAt) })
			for ; len(held) > 0 && (len(listings) == 0 || !held[0].status.CreatedAt.Before(listings[0].reached)); held = held[1:] {
				if !yield(held[0], nil) {
					return
				}
			}
		}
	}
}

// listing is a visibility query that is being paged through.
type listing struct {
	query string
	// narrowing is appended to the query for as long as the server knows its search attributes.
	narrowing string
	size      int32
	token     []byte
	// reached is a time after which no run that is still to come was created.
	reached time.Time
	done    bool
}

func newListing(query, narrowing string) *listing {
	unread := time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)
	return &listing{query: query, narrowing: narrowing, size: firstPageSize, reached: unread}
}

func (c *Client) nextPage(ctx context.Context, l *listing) ([]execution, error) {
	response, err := c.temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{
		Query: l.query + l.narrowing, PageSize: l.size, NextPageToken: l.token,
	})
	if _, refused := errors.AsType[*serviceerror.InvalidArgument](err); refused && l.narrowing != "" {
		l.narrowing = ""
		return c.nextPage(ctx, l)
	}
	if err != nil {
		return nil, err
	}
	l.token, l.size = response.GetNextPageToken(), maxPageSize
	l.done = len(l.token) == 0
	page := make([]execution, len(response.GetExecutions()))
	for i, info := range response.GetExecutions() {
		if page[i], err = c.executionOf(info); err != nil {
			return nil, err
		}
		if l.reached = info.GetStartTime().AsTime(); page[i].closed {
			l.reached = info.GetCloseTime().AsTime()
		}
	}
	return page, nil
}
