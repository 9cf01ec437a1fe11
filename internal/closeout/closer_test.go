package closeout

import (
	"log/slog"
	"testing"
	"testing/synctest"

	"go.uber.org/mock/gomock"

	"github.com/runtender/runtender/internal/metrics"
	"github.com/runtender/runtender/internal/object"
	"github.com/runtender/runtender/internal/object/objecttest"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

var (
	ref       = objecttest.Ref(object.Job)
	theJob    = "Job/" + ref.Name
	lastWords = []run.LogTail{{Pod: "pod", Container: "main", Text: "last words"}}
	anything  = gomock.Any()
)

// bench is a Closer on a cluster in memory. Its tests run in a bubble, where waiting takes no time.
type bench struct {
	*Closer
	cluster *objecttest.Cluster
	mocks   *gomock.Controller
	logs    *MockLogsMockRecorder
}

func onBench(t *testing.T, test func(t *testing.T, b *bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := &bench{cluster: objecttest.New(t), mocks: gomock.NewController(t)}
		keeper := NewMockLogs(b.mocks)
		b.logs = keeper.EXPECT()
		b.Closer = &Closer{
			Cluster: b.cluster, Logs: keeper, Announces: func(string) bool { return true },
			Metrics: metrics.Discard(), Log: slog.New(slog.DiscardHandler),
		}
		test(t, b)
	})
}

func (b *bench) withStore() *MockStoreMockRecorder {
	records := NewMockStore(b.mocks)
	b.Store = records
	return records.EXPECT()
}

// expectCapture expects one whole Capture, which reads the given tails in turn.
func (b *bench) expectCapture(tails ...wire.Evidence) {
	calls := []any{b.logs.Hold(ref).Return(func() {})}
	for _, tail := range tails {
		calls = append(calls, b.logs.Tail(anything, ref, anything).Return(tail))
	}
	if b.Store != nil {
		calls = append(calls, b.logs.Save(anything, ref, anything).Return("file:///logs", nil))
	}
	gomock.InOrder(append(calls, b.logs.Forget(ref))...)
}

func (b *bench) putFailedJob() {
	b.cluster.PutJob(objecttest.Exited(3), objecttest.Condition("Failed", "BackoffLimitExceeded", ""))
}

func ignore(string) {}
