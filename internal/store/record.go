package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/runtender/runtender/internal/selector"
	"github.com/runtender/runtender/run"
)

const (
	// recordVersion changes only when an older reader would misread a record.
	recordVersion = 1
	// maxMatches bounds what Find reads for a name that many runs share.
	maxMatches = 100
	readers    = 8
)

// record is a status with one more field.
type record struct {
	Version int `json:"recordVersion"`
	run.Status
}

// PutRecord stores a run's status in place of its earlier one, and reads it back.
// Runs that share an ID differ in their owner, so none overwrites another.
func (s *Store) PutRecord(ctx context.Context, status run.Status) error {
	if status.ID == "" {
		return errors.New("store a record: the status has no run ID")
	}
	status.Stale = false
	data, err := json.MarshalIndent(record{recordVersion, status}, "", "  ")
	if err != nil {
		return fmt.Errorf("encode the record of run %s: %w", status.ID, err)
	}
	if err := s.putChecked(ctx, recordKey(element(status.ID), element(status.Owner)), append(data, '\n')); err != nil {
		return err
	}
	// The age counts down, so that a listing starts with the newest.
	age := math.MaxInt64 - max(status.CreatedAt.UnixMilli(), 0)
	entry := fmt.Sprintf("%019d_%s_%s", age, element(status.ID), element(status.Owner))
	names := append(selector.ExactNames(status), status.Name)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name == "" {
			continue
		}
		if err := s.put(ctx, indexPrefix(name)+entry, nil); err != nil {
			return err
		}
	}
	return nil
}

// Record returns a run's stored status, or [ErrNotFound]. With no owner it returns the newest of that ID.
func (s *Store) Record(ctx context.Context, runID, owner string) (run.Status, error) {
	found, err := s.withID(ctx, runID)
	if err != nil {
		return run.Status{}, err
	}
	for _, status := range found {
		if owner == "" || status.Owner == owner {
			return status, nil
		}
	}
	return run.Status{}, fmt.Errorf("run %s is %w %s", runID, ErrNotFound, s)
}

// Find returns the runs that a selector names, newest first and at most 100. No match is no error.
func (s *Store) Find(ctx context.Context, text string) ([]run.Status, error) {
	named, err := s.withName(ctx, text)
	if err != nil {
		return nil, err
	}
	identified, err := s.withID(ctx, text)
	if err != nil {
		return nil, err
	}
	named = slices.DeleteFunc(named, func(status run.Status) bool { return status.ID == text }) // which identified has
	return selector.Best(text, "", slices.Concat(named, identified), func(status run.Status) run.Status { return status }), nil
}

func (s *Store) withID(ctx context.Context, runID string) ([]run.Status, error) {
	var keys []string
	err := s.list(ctx, "records/"+element(runID)+"/", func(key string, _ int64) bool {
		if path.Ext(key) == ".json" {
			keys = append(keys, key)
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	return s.records(ctx, keys)
}

func (s *Store) withName(ctx context.Context, name string) ([]run.Status, error) {
	var keys []string
	err := s.list(ctx, indexPrefix(name), func(entry string, _ int64) bool {
		if parts := strings.SplitN(path.Base(entry), "_", 3); len(parts) == 3 {
			if key := recordKey(parts[1], parts[2]); !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
		return len(keys) < maxMatches
	})
	if err != nil {
		return nil, err
	}
	return s.records(ctx, keys)
}

// records reads records, newest first. It leaves out those that are gone: a bucket's
// lifecycle rule may expire a record before its index entries.
func (s *Store) records(ctx context.Context, keys []string) ([]run.Status, error) {
	found := make([]run.Status, len(keys))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	for i, key := range keys {
		group.Go(func() (err error) {
			if found[i], err = s.record(ctx, key); errors.Is(err, ErrNotFound) {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(status run.Status) bool { return status.ID == "" })
	slices.SortStableFunc(found, func(a, b run.Status) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return found, nil
}

func (s *Store) record(ctx context.Context, key string) (run.Status, error) {
	data, err := s.get(ctx, key, 0)
	if err != nil {
		return run.Status{}, err
	}
	var r record
	err = json.Unmarshal(data, &r)
	if err := s.checkRecord(key, r.Version, err); err != nil {
		return run.Status{}, err
	}
	return r.Status, nil
}

// checkRecord says why a record cannot be used, given its version and the error of decoding it.
func (s *Store) checkRecord(key string, version int, err error) error {
	switch {
	case version > recordVersion:
		err = fmt.Errorf("it has version %d and this runtender reads version %d; upgrade runtender", version, recordVersion)
	case err == nil && version < 1:
		err = errors.New("it has no recordVersion")
	}
	if err != nil {
		return fmt.Errorf("read the record %s/%s: %w", s, key, err)
	}
	return nil
}

func recordKey(id, owner string) string { return "records/" + id + "/" + owner + ".json" }

// indexPrefix uses a digest because a workflow ID can be any text, and longer than a file name.
func indexPrefix(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("index/%x/", sum[:16])
}
