package starter

import (
	"context"
	"errors"
	"regexp"
	"unicode/utf8"

	"github.com/runtender/runtender/run"
)

// maxMatches bounds [AmbiguousError.Matches].
const maxMatches = 10

var (
	// workloadShape captures the name of the first attempt's workload, and the run ID.
	workloadShape = regexp.MustCompile(`^(.+-([a-z0-9]{10}))(?:-[1-9][0-9]?)?$`)
	idShape       = regexp.MustCompile(`^[a-z0-9]{10}$`)
)

// FindOptions are the options of [Client.Find].
type FindOptions struct {
	// Namespace passes over runs in other Kubernetes namespaces. Default: any.
	Namespace string
	// Latest takes the newest of several matches. Default: they are an [*AmbiguousError].
	Latest bool
}

// Find returns the run that a selector names, or a [*NotFoundError]. The selector is tried as a
// workflow ID or workload name, then as a run ID, then as a logical name. The first is a direct
// read; the others search Temporal's visibility store, which may lag a start by a moment.
func (c *Client) Find(ctx context.Context, selector string, o FindOptions) (*Run, error) {
	if selector == "" || !utf8.ValidString(selector) {
		return nil, &NotFoundError{TaskQueue: c.queue}
	}
	matches, err := c.read(ctx, selector, o)
	if err == nil && len(matches) == 0 {
		matches, err = c.search(ctx, selector, o)
	}
	switch {
	case err != nil:
		return nil, err
	case len(matches) == 0:
		return nil, &NotFoundError{Selector: selector, TaskQueue: c.queue}
	case len(matches) > 1 && !o.Latest:
		ambiguous := &AmbiguousError{Selector: selector}
		for _, match := range matches[:min(len(matches), maxMatches)] {
			ambiguous.Matches = append(ambiguous.Matches, match.status)
		}
		return nil, ambiguous
	}
	return &Run{client: c, seen: matches[0]}, nil
}

// read tries the selector as a workflow ID, and as the name of a later attempt's workload.
func (c *Client) read(ctx context.Context, selector string, o FindOptions) ([]execution, error) {
	ids := []string{selector}
	if parts := workloadShape.FindStringSubmatch(selector); parts != nil && parts[1] != selector {
		ids = append(ids, parts[1])
	}
	for _, id := range ids {
		e, err := c.describe(ctx, id, "")
		if _, missing := errors.AsType[*NotFoundError](err); missing {
			continue
		}
		if err != nil {
			return nil, err
		}
		if e.queue == c.queue && inNamespace(e.status, o.Namespace) && (id == selector || hasWorkload(e.status, selector)) {
			return []execution{e}, nil
		}
	}
	return nil, nil
}

// search returns the newest runs that have the selector as workload name or run ID, or else
// those that have it as logical name.
func (c *Client) search(ctx context.Context, selector string, o FindOptions) ([]execution, error) {
	enough := maxMatches
	if o.Latest {
		enough = 1
	}
	filter := Filter{Name: selector, Namespace: o.Namespace, orID: idShape.FindString(selector)}
	if parts := workloadShape.FindStringSubmatch(selector); parts != nil {
		filter.orID = parts[2]
	}
	var exact, named []execution
	for e, err := range c.executions(ctx, filter) {
		switch {
		case err != nil:
			return nil, err
		case e.status.ID == selector || hasWorkload(e.status, selector):
			exact = append(exact, e)
		case e.status.Name == selector && len(named) < enough:
			named = append(named, e)
		}
		if len(exact) == enough || filter.orID == "" && len(named) == enough {
			break
		}
	}
	if len(exact) == 0 {
		exact = named
	}
	if len(exact) != 1 {
		return exact, nil
	}
	// What visibility holds may lag.
	fresh, err := c.describe(ctx, exact[0].status.WorkflowID, exact[0].runID)
	return []execution{fresh}, err
}

func hasWorkload(s run.Status, name string) bool {
	for _, attempt := range s.Attempts {
		if attempt.Workload == name {
			return true
		}
	}
	return s.Workload == name
}

func inNamespace(s run.Status, namespace string) bool {
	return namespace == "" || s.Namespace == namespace
}
