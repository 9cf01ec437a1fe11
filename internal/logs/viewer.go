package logs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/runtender/runtender/internal/store"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// What a Viewer may have open at a time. Other containers wait their turn.
const (
	maxViewStreams = 100
	maxViewReads   = 8
)

// ViewOptions say what a Viewer shows, and how.
type ViewOptions struct {
	// Only, if set, picks the containers to show.
	Only func(wire.Container) bool
	// Lines, if set, is how many of its last lines are shown of a log that has already begun.
	Lines *int64
	// Prefix, if set, says whether lines start with [pod/container]. By default they do once there are several.
	Prefix *bool
	// Warn is told what could not be shown.
	Warn func(message string)
}

// Viewer prints a run's logs from pods, the store and the status, in any order, and no part twice.
// It must be closed, and is not safe for concurrent use.
type Viewer struct {
	options  ViewOptions
	screen   screen
	pool     pool
	working  sync.WaitGroup
	ctx      context.Context
	cancel   context.CancelFunc
	printers map[wire.Container]*printer
	// seen holds every container that was come across, and whether it is one to show.
	seen  map[wire.Container]bool
	count int // of those to show
}

// NewViewer returns a Viewer that prints until the context ends. The client may be nil if no pod is to be read.
func NewViewer(ctx context.Context, client kubernetes.Interface, w io.Writer, o ViewOptions) *Viewer {
	v := &Viewer{options: o, printers: map[wire.Container]*printer{}, seen: map[wire.Container]bool{}}
	v.screen.w, v.screen.prefix = w, o.Prefix != nil && *o.Prefix
	v.pool = pool{client: client, working: &v.working, poll: time.Second, slots: newSlots(maxViewReads, maxViewStreams, maxViewStreams)}
	v.ctx, v.cancel = context.WithCancel(ctx)
	return v
}

// Close stops all reading of pods, and returns the error of the output, if there was one.
// The store and tails can still be shown.
func (v *Viewer) Close() error {
	v.cancel()
	v.working.Wait()
	return v.screen.err
}

// Containers returns the names of the containers that were come across, shown or not.
func (v *Viewer) Containers() []string {
	names := map[string]bool{}
	for c := range v.seen {
		names[c.Name] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// Found reports whether any log to show was come across, even an empty one.
func (v *Viewer) Found() bool { return len(v.printers) > 0 }

// Expect notes the containers that pods have or will have, so that the first line already has its prefix.
func (v *Viewer) Expect(s Sources) {
	for _, pod := range s.Pods {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			v.wants(wire.Container{Pod: pod.Name, Name: container.Name})
		}
	}
	if s.Driver != nil {
		v.wants(wire.Container{Pod: s.Driver.Pod, Name: DriverContainer})
	}
}

// Follow starts to follow the logs of these sources and no others. It never blocks, and is to be
// called again whenever they may have changed. Logs that begin after its first call are shown whole.
func (v *Viewer) Follow(namespace string, s Sources) {
	v.order(namespace, s, func(f *follower, src source) { f.ask(v.ctx, order{src, untilExit}) })
	v.options.Lines = nil
}

// Read shows what the sources have now, one after another, and ends any following.
// It stops waiting when the context ends.
func (v *Viewer) Read(ctx context.Context, namespace string, s Sources) {
	v.order(namespace, s, func(f *follower, src source) {
		if ctx.Err() == nil {
			f.catchUp(v.ctx, src)
			_ = f.wait(ctx) // reported below
		}
	})
	var unread, gaps problems
	for c, p := range v.printers {
		err := p.follower.wait(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil && !p.at.stopped {
			unread.add(c, err)
		}
		if p.at.gap && p.lines == nil {
			gaps.add(c, nil)
		}
	}
	v.warn(unread.warning("could not read the log of %s")...)
	v.warn(gaps.warning("the log of %s may lack lines that the kubelet had rotated or dropped")...)
}

func (v *Viewer) order(namespace string, s Sources, give func(*follower, source)) {
	v.Expect(s)
	present := map[wire.Container]bool{}
	for src := range s.all(namespace) {
		if !v.wants(src.Container) {
			continue
		}
		present[src.Container] = true
		p, isNew := v.printer(src.Container)
		if isNew && p.lines != nil {
			p.at.ended, p.gathering = src.restarts, src.isDriver()
		}
		give(p.follower, src)
	}
	for c, p := range v.printers {
		if !present[c] {
			p.follower.dismiss()
		}
	}
}

// Stored shows what an attempt's stored logs add to what has been shown, while no pod is being followed.
// The sources are those to be read next. They go on from where their stored logs end or, if
// only the last lines are wanted, are left to supply those alone.
func (v *Viewer) Stored(ctx context.Context, s *store.Store, ref wire.Ref, next Sources) error {
	v.Expect(next)
	logs, err := s.Logs(ctx, ref)
	if err != nil {
		return err
	}
	logs = slices.DeleteFunc(logs, func(log store.Log) bool {
		return !v.wants(log.Container) || v.options.Lines != nil && next.pod(log.Container.Pod) != nil
	})
	for _, log := range logs {
		p, _ := v.printer(log.Container)
		if err := p.showStored(ctx, s, log); errors.Is(err, store.ErrNotFound) {
			v.warn(err.Error())
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Tails shows what a status's tails add to what has been shown. The Viewer must have been closed.
func (v *Viewer) Tails(tails []run.LogTail) error {
	var cut problems
	for _, tail := range slices.DeleteFunc(slices.Clone(tails), func(t run.LogTail) bool { return !v.wants(containerOf(t)) }) {
		p, _ := v.printer(containerOf(tail))
		text, skips := p.unseen(tail)
		if skips {
			cut.add(p.container, nil)
		}
		p.pending = []byte(text)
		if err := p.flush(); err != nil {
			return fmt.Errorf("write the log: %w", err)
		}
	}
	v.warn(cut.warning("part of the log of %s is not shown: a run's status keeps only the end")...)
	return nil
}

// EndLine ends the last line, if its container did not.
func (v *Viewer) EndLine() {
	if p := v.screen.midLine; p != nil {
		_ = v.screen.print(p, []byte("\n")) // nothing is lost if this fails
	}
}

func containerOf(t run.LogTail) wire.Container { return wire.Container{Pod: t.Pod, Name: t.Container} }

// wants reports whether a container is one to show, and turns prefixes on at the second that is.
func (v *Viewer) wants(c wire.Container) bool {
	if v.seen[c] {
		return true
	}
	if v.seen[c] = v.options.Only == nil || v.options.Only(c); !v.seen[c] {
		return false
	}
	if v.count++; v.count > 1 && v.options.Prefix == nil {
		v.screen.mu.Lock()
		defer v.screen.mu.Unlock()
		v.screen.prefix = true
	}
	return true
}

func (v *Viewer) printer(c wire.Container) (p *printer, isNew bool) {
	if p := v.printers[c]; p != nil {
		return p, false
	}
	p = &printer{screen: &v.screen, container: c, lines: v.options.Lines}
	p.follower = v.pool.newFollower(p)
	v.printers[c] = p
	return p, true
}

func (v *Viewer) warn(messages ...string) {
	for _, message := range messages {
		if v.options.Warn != nil {
			v.options.Warn(message)
		}
	}
}
