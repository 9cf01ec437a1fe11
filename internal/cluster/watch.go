package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	k8swatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

const (
	// linger keeps a watch that nobody uses, for the next step of a run or the next run.
	linger = 2 * time.Minute
	// mourning is how long a watch remembers a deleted pod, for a run that was between two looks.
	mourning    = 2 * time.Minute
	maxDeparted = 64
	// snub is how long a watch that has always been refused rests, unless a run needs it.
	snub = 10 * time.Minute
)

type watchKey struct {
	source    source
	namespace string
	// key is set for a [Query.PerKey] watch alone.
	key string
}

// topic is the objects that one key names. The topic of [Everything] has no followers.
type topic struct{ namespace, key string }

// watch mirrors one source, and wakes the views that have read a key when its objects change.
// The objects are kept here, not in an informer's store, so that a pod is never seen to be
// neither present nor departed.
type watch struct {
	query  Query
	stop   context.CancelFunc
	synced chan struct{}
	// denied is closed at the first answer that the source is [Unavailable].
	denied chan struct{}
	// needed ends the rest that follows such an answer.
	needed chan struct{}

	// users and idle are guarded by the client's mutex.
	users int
	idle  *time.Timer

	mu        sync.Mutex
	denial    error
	objects   map[topic]map[string]any
	departed  map[topic][]*corev1.Pod
	followers map[topic]map[*View]struct{}
}

func newWatch(query Query, stop context.CancelFunc) *watch {
	return &watch{
		query: query, stop: stop, synced: make(chan struct{}), denied: make(chan struct{}), needed: make(chan struct{}, 1),
		objects: map[topic]map[string]any{}, departed: map[topic][]*corev1.Pod{}, followers: map[topic]map[*View]struct{}{},
	}
}

// acquire returns the running watch for id, and starts it if need be.
func (c *Client) acquire(id watchKey) *watch {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.watches[id]
	if w == nil {
		w = c.start(id)
		c.watches[id] = w
	}
	if w.idle != nil {
		w.idle.Stop()
	}
	w.users++
	return w
}

func (c *Client) release(id watchKey, w *watch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.users--; w.users > 0 {
		return
	}
	w.idle = time.AfterFunc(linger, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if w.users == 0 && c.watches[id] == w {
			delete(c.watches, id)
			w.stop()
		}
	})
}

func (c *Client) start(id watchKey) *watch {
	// The reflector would log each retry; a refusal is logged once, below.
	ctx, stop := context.WithCancel(logr.NewContext(c.running, logr.Discard()))
	w, api := newWatch(id.source.query(), stop), id.source.lister(c, id.namespace)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		Logger:    new(logr.Discard()),
		Transform: id.source.convert,
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				list, err := api.ListWithContext(ctx, w.query.narrow(options, id.key))
				if !Unavailable(err) {
					return list, err
				}
				if w.deny(err) {
					c.log.Info("a kind cannot be watched, so the features that need it are off until it can",
						"kind", w.query.Kind.Name, "namespace", id.namespace, "cause", err.Error())
				}
				w.rest(ctx)
				return nil, err
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (k8swatch.Interface, error) {
				return api.WatchWithContext(ctx, w.query.narrow(options, id.key))
			},
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { w.apply(nil, object) },
			UpdateFunc: w.apply,
			DeleteFunc: func(object any) { w.apply(object, nil) },
		},
	})
	go informer.RunWithContext(ctx)
	go func() {
		if cache.WaitFor(ctx, "", informer.HasSyncedChecker()) {
			close(w.synced)
			w.wakeAll()
		}
	}()
	return w
}

// deny notes a refusal, and reports whether it is the first.
func (w *watch) deny(err error) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	first := w.denial == nil
	if w.denial = err; first {
		close(w.denied)
	}
	return first
}

// rest keeps a worker that lacks an optional right, or an add-on, from asking for it all day.
// A watch that once worked gets none, as runs rely on it to wake them.
func (w *watch) rest(ctx context.Context) {
	select {
	case <-w.synced:
	case <-w.needed:
	case <-time.After(snub):
	case <-ctx.Done():
	}
}

func (w *watch) need() {
	select {
	case w.needed <- struct{}{}:
	default:
	}
}

// ready waits until the watch has its first full list, or is known to be refused.
func (w *watch) ready(ctx context.Context) error {
	select {
	case <-w.synced:
		return nil
	default:
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	select {
	case <-w.synced:
		return nil
	case <-w.denied:
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.denial
	case <-ctx.Done():
		return fmt.Errorf("wait for the watch: %w", ctx.Err())
	}
}

func (w *watch) apply(before, after any) {
	if unknown, ok := before.(cache.DeletedFinalStateUnknown); ok {
		before = unknown.Obj
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if old, ok := before.(metav1.Object); ok {
		at := topic{old.GetNamespace(), w.query.keyOf(old)}
		if delete(w.objects[at], old.GetName()); len(w.objects[at]) == 0 {
			delete(w.objects, at)
		}
		if pod, ok := before.(*corev1.Pod); ok && after == nil && pod.Status.Phase != corev1.PodSucceeded {
			w.mourn(at, pod)
		}
		w.wake(at)
	}
	if object, ok := after.(metav1.Object); ok {
		at := topic{object.GetNamespace(), w.query.keyOf(object)}
		if w.objects[at] == nil {
			w.objects[at] = map[string]any{}
		}
		w.objects[at][object.GetName()] = after
		w.wake(at)
	}
}

func (w *watch) mourn(at topic, pod *corev1.Pod) {
	if len(w.departed[at]) >= maxDeparted {
		return
	}
	w.departed[at] = append(w.departed[at], pod)
	time.AfterFunc(mourning, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.departed[at] = slices.Delete(w.departed[at], 0, 1); len(w.departed[at]) == 0 {
			delete(w.departed, at)
		}
	})
}

func (w *watch) wake(at topic) {
	for view := range w.followers[at] {
		view.wake()
	}
}

func (w *watch) wakeAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for at := range w.followers {
		w.wake(at)
	}
}

func (w *watch) follow(at topic, view *View) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.followers[at] == nil {
		w.followers[at] = map[*View]struct{}{}
	}
	w.followers[at][view] = struct{}{}
}

func (w *watch) unfollow(at topic, view *View) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if delete(w.followers[at], view); len(w.followers[at]) == 0 {
		delete(w.followers, at)
	}
}

func (w *watch) list(at topic) []any {
	w.mu.Lock()
	defer w.mu.Unlock()
	var list []any
	add := func(objects map[string]any) {
		for _, object := range objects {
			list = append(list, object)
		}
	}
	if at.key != Everything {
		add(w.objects[at])
		return list
	}
	for other, objects := range w.objects {
		if at.namespace == metav1.NamespaceAll || at.namespace == other.namespace {
			add(objects)
		}
	}
	return list
}
