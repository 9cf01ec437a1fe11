package starter_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
	"google.golang.org/protobuf/types/known/timestamppb"
	"pgregory.net/rapid"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/starter"
	"github.com/runtender/runtender/test/seeded"
)

func listed(ctx context.Context, t require.TestingT, server *temporal, f starter.Filter) []string {
	ids := []string{}
	for status, err := range server.runs().List(ctx, f) {
		require.NoError(t, err)
		ids = append(ids, status.ID)
	}
	return ids
}

func TestListIsNewestFirstWheneverRunsClose(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		server := &temporal{pageSize: rapid.IntRange(1, 5).Draw(t, "page size")}
		want := []string{}
		for i, lasted := range rapid.SliceOfN(rapid.IntRange(-10, 30), 0, 30).Draw(t, "durations, negative while open") {
			status := running("train", fmt.Sprintf("%010d", i))
			if e := server.add(status); lasted >= 0 {
				status.Phase = run.Succeeded
				e.finish(status).info.CloseTime = timestamppb.New(second(i + lasted))
			}
			want = slices.Insert(want, 0, status.ID)
		}
		assert.Equal(t, want, listed(t.Context(), t, server, starter.Filter{}))
	})
}

func TestListReadsOnlyWhatTheLoopTakes(t *testing.T) {
	server := &temporal{}
	for i := range 2000 {
		status := running("train", fmt.Sprintf("%010d", i))
		if e := server.add(status); i%2 == 0 {
			e.terminate("")
		}
	}
	for status := range server.runs().List(t.Context(), starter.Filter{}) {
		if status.ID == "0000001950" {
			break
		}
	}
	assert.Len(t, server.queries, 2, "one page of open runs, and one of closed")
}

func TestListFilters(t *testing.T) {
	tests := map[string]struct {
		filter starter.Filter
		want   []string
	}{
		"no filter lists a reset run once": {want: []string{"reset", "terminated", "other", "open"}},
		"a name must match exactly":        {filter: starter.Filter{Name: "report"}, want: []string{"other"}},
		"a namespace must match":           {filter: starter.Filter{Namespace: "elsewhere"}, want: []string{}},
		"a terminated run has failed":      {filter: starter.Filter{Phases: []run.Phase{run.Failed}}, want: []string{"terminated"}},
		"and is no longer running":         {filter: starter.Filter{Name: "train", Phases: []run.Phase{run.Running}}, want: []string{"reset", "open"}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			server := &temporal{refuse: func(query string) error {
				if strings.Contains(query, "Runtender") {
					return serviceerror.NewInvalidArgument("no such search attribute")
				}
				return nil
			}}
			server.add(running("train", "open"))
			server.add(running("report", "other"))
			server.add(running("train", "terminated")).terminate("")
			server.add(running("train", "reset")).terminate("reset")
			server.add(running("train", "reset"))
			assert.Equal(t, test.want, listed(t.Context(), t, server, test.filter))
		})
	}
}

func TestAValueStaysAValueInAQuery(t *testing.T) {
	server := &temporal{}
	assert.Empty(t, listed(t.Context(), t, server, starter.Filter{Name: `it's a \`}))
	assert.Contains(t, server.queries[0], `(RuntenderName = 'it\'s a \\' OR RuntenderName IS NULL)`)
}
