//go:build e2e

package rig

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	batchinformers "k8s.io/client-go/informers/batch/v1"
	"k8s.io/client-go/tools/cache"
)

// Witness watches the namespace's Jobs over a connection that no fault touches, and remembers
// each one after it is gone.
type Witness struct {
	stop func()

	mu      sync.Mutex
	jobs    map[string]Sighting // by UID
	latest  map[string]string   // from name to UID
	changed map[string]chan struct{}
}

// Sighting is what the witness saw of one Job.
type Sighting struct {
	Name, UID string
	// Ready counts the pods that were ready when it was last seen.
	Ready int
	// Finished is when it was first seen Complete or Failed, and zero if it never was.
	Finished time.Time
}

func (r *Rig) watchJobs(ctx context.Context) error {
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	w := &Witness{stop: stop, jobs: map[string]Sighting{}, latest: map[string]string{}, changed: map[string]chan struct{}{}}
	r.Witness = w
	informer := batchinformers.NewJobInformer(r.Admin, r.Namespace, 0, nil)
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: w.see, UpdateFunc: func(_, object any) { w.see(object) }, DeleteFunc: w.see,
	}); err != nil {
		return err
	}
	go informer.RunWithContext(watching)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return ctx.Err()
}

func (w *Witness) see(object any) {
	job, ok := object.(*batchv1.Job)
	if !ok {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.jobs[string(job.UID)]
	s.Name, s.UID = job.Name, string(job.UID)
	if job.Status.Ready != nil {
		s.Ready = int(*job.Status.Ready)
	}
	if s.Finished.IsZero() && Finished(job) {
		s.Finished = time.Now()
	}
	w.jobs[s.UID], w.latest[s.Name] = s, s.UID
	if changed, ok := w.changed[s.Name]; ok {
		close(changed)
		delete(w.changed, s.Name)
	}
}

// Await waits until a Job of that name has been seen and satisfies done.
func (w *Witness) Await(ctx context.Context, name string, done func(Sighting) bool) (Sighting, error) {
	for {
		w.mu.Lock()
		s, seen := w.jobs[w.latest[name]]
		if seen && done(s) {
			w.mu.Unlock()
			return s, nil
		}
		changed, ok := w.changed[name]
		if !ok {
			changed = make(chan struct{})
			w.changed[name] = changed
		}
		w.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return s, fmt.Errorf("watching Job %s: %w", name, ctx.Err())
		}
	}
}

// All returns every Job that there has been.
func (w *Witness) All() []Sighting {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Values(w.jobs))
}
