package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/runtender/runtender/run"
)

// largeSweep is the size of record for which a read allows time.
const largeSweep = 16 << 20

type sweepRecord struct {
	Version int `json:"recordVersion"`
	run.SweepStatus
}

// PutSweep stores the record of a sweep, and reads it back.
func (s *Store) PutSweep(ctx context.Context, status run.SweepStatus) error {
	data, err := json.MarshalIndent(sweepRecord{recordVersion, status}, "", "  ")
	if err != nil {
		return fmt.Errorf("encode the record of sweep %s: %w", status.ID, err)
	}
	key := "sweeps/" + element(status.ID) + "/" + element(status.Owner) + ".json"
	if err := s.putChecked(ctx, key, append(data, '\n')); err != nil {
		return err
	}
	for _, name := range []string{status.ID, status.WorkflowID} {
		if err := s.put(ctx, sweepPointer(name), []byte(key)); err != nil {
			return err
		}
	}
	return nil
}

// Sweep returns the latest record of a sweep with this ID or workflow ID, or [ErrNotFound].
func (s *Store) Sweep(ctx context.Context, name string) (run.SweepStatus, error) {
	key, err := s.get(ctx, sweepPointer(name), 0)
	if err != nil {
		return run.SweepStatus{}, err
	}
	data, err := s.get(ctx, string(key), largeSweep)
	if err != nil {
		return run.SweepStatus{}, err
	}
	var r sweepRecord
	err = json.Unmarshal(data, &r)
	return r.SweepStatus, s.checkRecord(string(key), r.Version, err)
}

func sweepPointer(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("sweeps/index/%x", sum[:16])
}
