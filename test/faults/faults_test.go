//go:build e2e

package faults

import (
	"cmp"
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/runtender/runtender/test/rig"
)

var (
	full       = flag.Bool("full", false, "drive 1,000 runs through 100 faults, some of which outlast a heartbeat timeout")
	seed       = flag.Uint64("seed", 1, "chooses the runs, the faults, their order and their lengths")
	runCount   = flag.Int("runs", 0, "how many runs (default: one of each story, and one for each fault)")
	faultCount = flag.Int("faults", 0, "how many faults (default: one of each)")
	lasts      = flag.Duration("lasts", 0, "how long every outage and freeze lasts (default: the seed's choice)")

	binary string
)

const (
	// At most this many faults are in force, and this many runs open, at once.
	faultsAtOnce, runsAtOnce = 3, 80
	// stagger is the time over which the runs that come with a fault start.
	stagger = 2 * time.Second
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "runtender-build-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	if binary, err = rig.Build(context.Background(), dir); err != nil {
		panic(err)
	}
	m.Run()
}

func TestPromisesHoldUnderFaults(t *testing.T) {
	t.Parallel()
	runs, blows, seconds := len(stories)+len(faults), len(faults), []int{1, 2, 3, 5}
	if *full {
		runs, blows, seconds = 1000, 100, []int{1, 2, 3, 5, 13, 40}
	}
	runs, blows = cmp.Or(*runCount, runs), cmp.Or(*faultCount, blows)
	require.True(t, 0 < blows && blows <= runs, "each fault needs a run of its own")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("to repeat: go test -tags e2e ./test/faults -timeout 1h -run UnderFaults -full=%t -seed %d -runs %d -faults %d -lasts %s",
				*full, *seed, runs, blows, *lasts)
		}
	})

	w, began := newWorld(t), time.Now()
	plays := w.endure(t, plan(*seed, runs, blows, seconds))
	w.gather(t, plays)
	broken := 0
	for _, p := range plays {
		assert.NoError(t, p.err, p.workload(1))
		if breaches := judge(p.evidence); len(breaches) > 0 {
			broken++
			t.Errorf("%s:\n%s", p.workload(1), strings.Join(breaches, "\n"))
		}
	}
	unrecorded := filter(plays, func(p *play) bool { return p.stored == nil })
	t.Logf("seed %d: %d runs and %d faults in %s; %d broke a promise, and %d have no record in the store",
		*seed, len(plays), blows, time.Since(began).Round(time.Second), broken, len(unrecorded))
}

// A round is one fault and the runs that start with it.
type round struct {
	fault
	victim  int
	lasts   time.Duration
	stories []story
	seeds   []uint64
}

// plan makes every choice before anything starts, so that a seed means the same on any machine.
func plan(seed uint64, runs, blows int, seconds []int) []round {
	random := rand.New(rand.NewPCG(seed, 0))
	nextFault, nextStory := deck(random, faults), deck(random, stories)
	rounds := make([]round, blows)
	for i := range rounds {
		length := time.Duration(seconds[random.IntN(len(seconds))]) * time.Second
		rounds[i] = round{fault: nextFault(), victim: random.IntN(2), lasts: cmp.Or(*lasts, length)}
	}
	for i := range runs {
		r, s := &rounds[i%blows], everyStep
		if i >= blows {
			s = nextStory()
		}
		r.stories, r.seeds = append(r.stories, s), append(r.seeds, random.Uint64())
	}
	return rounds
}

// deck deals every card once, in random order, before it deals any again.
func deck[T any](random *rand.Rand, cards []T) func() T {
	var order []int
	return func() T {
		if len(order) == 0 {
			order = random.Perm(len(cards))
		}
		card := cards[order[0]]
		order = order[1:]
		return card
	}
}

// endure plays the rounds, and returns when every fault is mended and every run has closed or run out of patience.
func (w *world) endure(t *testing.T, rounds []round) []*play {
	t.Helper()
	var (
		all   sync.WaitGroup
		mu    sync.Mutex
		plays []*play
	)
	inForce, open := make(chan struct{}, faultsAtOnce), make(chan struct{}, runsAtOnce+len(rounds[0].stories))
	for i, r := range rounds {
		for range r.stories {
			open <- struct{}{}
		}
		inForce <- struct{}{}
		release := func() {
			for j, s := range r.stories {
				all.Go(func() {
					p := w.play(t.Context(), s, r.seeds[j])
					<-open
					mu.Lock()
					defer mu.Unlock()
					plays = append(plays, p)
				})
			}
		}
		all.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			release, began := sync.OnceFunc(release), time.Now()
			err := r.inject(ctx, blow{world: w, victim: w.workers[r.victim], lasts: r.lasts, release: release})
			assert.NoError(t, err, r.name)
			release()
			<-inForce
			t.Logf("fault %d, %s to %s: %s", i+1, began.Format(time.TimeOnly), time.Now().Format(time.TimeOnly), r.name)
		})
	}
	all.Wait()
	return plays
}
