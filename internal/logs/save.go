package logs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/runtender/runtender/internal/wire"
)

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
		if unstored(err) && present[c] || ctx.Err() != nil {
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
	maps.Copy(followers, a.archives)
	return present, followers
}
