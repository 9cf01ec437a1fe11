package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// tailTimeout bounds Tail, so that a node that does not answer cannot hold up a verdict.
const tailTimeout = 10 * time.Second

var errTailTimeout = fmt.Errorf("no complete answer within %s", tailTimeout)

// Tail returns the ends of an attempt's logs: at most 64 KiB in all as JSON, First first, and with
// what Observe saved of pods that are gone. It reads at most 16 containers, each with one request
// (two if it has restarted), and none that Observe has read to its end. What it cannot read is a warning.
func (k *Keeper) Tail(ctx context.Context, ref wire.Ref, s Sources) (tails []run.LogTail, warnings []string) {
	a, release := k.hold(ref)
	defer release()
	chosen, omitted := k.chooseTails(a, s)

	waiting, cancel := context.WithTimeoutCause(ctx, tailTimeout, errTailTimeout)
	defer cancel()
	var unread problems
	for i, t := range chosen {
		err := t.follower.wait(waiting)
		tail, stopped := t.snapshot()
		if tail.Text == "" && !stopped && i == 0 && k.store != nil {
			tail = k.storedTail(ctx, a, t.container)
		}
		if err != nil && !stopped {
			unread.add(t.container, err)
		}
		if tail.Text != "" {
			tails = append(tails, tail)
		}
	}
	tails = fit(tails)

	warnings = unread.warning("could not read the log of %s")
	if k.store == nil && (omitted || slices.ContainsFunc(tails, func(t run.LogTail) bool { return t.Truncated })) {
		warnings = append(warnings, "the logs were cut to fit the status; to keep them whole, give the worker a store with --store")
	}
	return tails, warnings
}

// chooseTails returns the tails that matter most, in order, and has each brought up to date.
func (k *Keeper) chooseTails(a *attempt, s Sources) (chosen []*tail, omitted bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if s.Driver == nil && a.driver != nil && s.pod(a.driver.Pod) == nil {
		s.Driver = a.driver // its head is lost, which deserves a warning
	}
	a.dismissAllBut(s)

	candidates := slices.Collect(s.all(a.ref.Namespace))
	known := func(c wire.Container) bool {
		return slices.ContainsFunc(candidates, func(src source) bool { return src.Container == c })
	}
	present := len(candidates)
	saved := map[wire.Container]*tail{}
	for _, t := range a.tails {
		if saved[t.container] = t; !known(t.container) {
			src := t.follower.current().source
			candidates = append(candidates, source{Container: t.container, failed: src.failed, going: true})
		}
	}
	if s.First != (wire.Container{}) && !known(s.First) && s.pod(s.First.Pod) == nil {
		candidates = append(candidates, source{Container: s.First}) // the store may have it
	}
	gone := map[wire.Container]bool{}
	for _, src := range candidates[present:] {
		gone[src.Container] = true
	}
	slices.SortStableFunc(candidates, func(x, y source) int { return cmp.Compare(s.rank(x), s.rank(y)) })

	for _, src := range candidates[:min(len(candidates), maxTails)] {
		t := saved[src.Container]
		if t == nil {
			t = k.addTail(a, src.Container)
		}
		if !gone[src.Container] && a.ctx.Err() == nil {
			t.follower.catchUp(a.ctx, src)
		}
		chosen = append(chosen, t)
	}
	return chosen, len(candidates) > maxTails
}

// rank is low for a log that is likely to explain the outcome.
func (s Sources) rank(src source) int {
	first := src.Container == s.First
	return slices.Index([]bool{first && src.failed, src.isDriver(), first, src.failed, src.going, true}, true)
}

// storedTail returns the end of what the store has of a log that its node can no longer serve.
func (k *Keeper) storedTail(ctx context.Context, a *attempt, c wire.Container) run.LogTail {
	ctx, cancel := context.WithTimeout(ctx, tailTimeout)
	defer cancel()
	k.mu.Lock()
	f := k.archive(a, c)
	k.mu.Unlock()
	if f.current().extent == nothing {
		_ = f.wait(ctx) // for its last segment; Save reports its error
	}
	var last ring
	log, err := k.store.Log(ctx, a.ref, c)
	if err == nil {
		err = k.store.Copy(ctx, &last, log, max(log.Size-tailBudget, 0))
	}
	if err != nil {
		k.log.Warn("could not read a log's tail from the store", "workload", a.ref.Name, "log", name(c), "error", err)
	}
	return run.LogTail{Pod: c.Pod, Container: c.Name, Text: clean(last.data), Truncated: log.Size > tailBudget}
}

// Save completes an attempt's logs in the store, and returns where the run's logs are: nowhere if
// there is no store or it has none. It is idempotent, and any replica may call it. It takes as long
// as the logs keep coming, and gives up at the store's first failure. What is missing is a warning.
func (k *Keeper) Save(ctx context.Context, ref wire.Ref, s Sources) (location string, warnings []string) {
	if k.store == nil {
		return "", nil
	}
	a, release := k.hold(ref)
	defer release()

	var unread, early, gaps problems
	present, followers := k.catchUpArchives(a, s)
	failures := map[wire.Container]error{}
	for c, f := range followers {
		err := f.wait(ctx)
		if _, unstored := errors.AsType[storeError](err); unstored && present[c] || ctx.Err() != nil {
			return "", []string{fmt.Sprintf("the logs were not stored whole: %v", cmp.Or(err, ctx.Err()))}
		}
		if err != nil {
			failures[c] = err
		}
	}
	logs, err := k.store.Logs(ctx, ref)
	if err != nil {
		return "", []string{fmt.Sprintf("the logs were not stored whole: %v", err)}
	}
	for _, log := range logs {
		at, err := parseCursor(log.Cursor)
		switch c := log.Container; {
		case err != nil:
			failures[c] = err
		case at.stopped:
			delete(failures, c) // a last look failed, but the log had been followed to its end
		case !present[c] && failures[c] == nil:
			early.add(c, nil)
		}
		if at.gap {
			gaps.add(log.Container, nil)
		}
	}
	for c, err := range failures {
		unread.add(c, err)
	}
	if len(logs) > 0 {
		location = k.store.LogsURL(ref)
	}
	return location, slices.Concat(
		unread.warning("could not store the whole log of %s"),
		early.warning("the stored log of %s may lack its end: the pod went before all of it was read"),
		gaps.warning("the stored log of %s may lack lines: the kubelet rotates and drops logs, and no worker was following at the time"),
	)
}

// catchUpArchives has every log brought up to date in the store. It returns which logs
// are still to be had, and the followers of those and of the rest.
func (k *Keeper) catchUpArchives(a *attempt, s Sources) (present map[wire.Container]bool, followers map[wire.Container]*follower) {
	k.mu.Lock()
	defer k.mu.Unlock()
	present, followers = map[wire.Container]bool{}, map[wire.Container]*follower{}
	if a.ctx.Err() != nil {
		return present, followers
	}
	for src := range s.all(a.ref.Namespace) {
		present[src.Container] = true
		k.archive(a, src.Container).catchUp(a.ctx, src)
	}
	a.dismissAllBut(s)
	for c, f := range a.archives {
		followers[c] = f
	}
	return present, followers
}

// problems sums up one kind of trouble with any number of logs, so that warnings stay few.
type problems struct {
	count int
	// example is the first by name, and err its error, if any.
	example string
	err     error
}

func (p *problems) add(c wire.Container, err error) {
	if p.count++; p.count == 1 || name(c) < p.example {
		p.example, p.err = name(c), err
	}
}

// warning returns one sentence or none. The format has one verb, for the names.
func (p *problems) warning(format string) []string {
	if p.count == 0 {
		return nil
	}
	names := p.example
	if p.count > 1 {
		names += fmt.Sprintf(" and %d more", p.count-1)
	}
	text := fmt.Sprintf(format, names)
	if p.err != nil {
		text += fmt.Sprintf(": %.400v", p.err.Error())
	}
	return []string{text}
}
