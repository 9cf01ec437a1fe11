package wire_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// A key must give the same ID in every release, or it would stop joining its run.
func TestDeriveIDNeverChanges(t *testing.T) {
	assert.Equal(t, "w1psmjxaxd", wire.DeriveID("runtender", "ml", "train", "nightly"))
	assert.NotEqual(t, wire.DeriveID("a", "bc"), wire.DeriveID("ab", "c"))
}

func TestTeardownFollowsTheCleanupTable(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	ref := wire.Ref{UID: "u", KeepFor: run.Duration(time.Hour)}
	const deleted, kept, left = run.TeardownDeleted, run.TeardownRetained, run.TeardownSkipped
	for name, c := range map[string]struct {
		verdict wire.Report
		want    [3]run.TeardownState // under auto, always and never
	}{
		"a success":                     {wire.Report{Phase: run.Succeeded, Finished: true, Since: now}, [3]run.TeardownState{deleted, deleted, left}},
		"a finished failure":            {wire.Report{Phase: run.Failed, Finished: true, Since: now}, [3]run.TeardownState{kept, deleted, left}},
		"a failure past its keeping":    {wire.Report{Phase: run.Failed, Finished: true, Since: now.Add(-time.Hour)}, [3]run.TeardownState{deleted, deleted, left}},
		"a failure that could yet run":  {wire.Report{Phase: run.Failed, Since: now}, [3]run.TeardownState{deleted, deleted, left}},
		"a cancel":                      {wire.Report{Phase: run.Canceled, Since: now}, [3]run.TeardownState{deleted, deleted, left}},
		"a Secret that has been denied": {wire.Report{Phase: run.Failed, Cause: wire.Cause{Reason: run.ReasonSecretDenied}}, [3]run.TeardownState{deleted, deleted, deleted}},
	} {
		t.Run(name, func(t *testing.T) {
			for i, policy := range []run.Cleanup{run.CleanupAuto, run.CleanupAlways, run.CleanupNever} {
				assert.Equal(t, c.want[i], wire.TeardownFor(ref, c.verdict, policy, now).Goal, policy)
			}
		})
	}
}

func TestMergeTailsKeepsTheNewerAndStaysWithin64KiB(t *testing.T) {
	merged := wire.MergeTails(
		[]run.LogTail{{Pod: "a", Text: strings.Repeat("n", 60<<10+1)}},
		[]run.LogTail{{Pod: "a", Text: "old"}, {Pod: "b", Text: strings.Repeat("é", 4<<10) + "end"}, {Pod: "c", Text: "no room"}})
	require.Len(t, merged, 2)
	assert.False(t, merged[0].Truncated)
	assert.True(t, merged[1].Truncated)
	assert.True(t, utf8.ValidString(merged[1].Text) && strings.HasSuffix(merged[1].Text, "end"))
	assert.LessOrEqual(t, len(merged[0].Text)+len(merged[1].Text), 64<<10)
}
