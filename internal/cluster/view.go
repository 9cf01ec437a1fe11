package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// View reads from the shared watches, and signals when anything that it has read changes.
// Reading makes no request once a source's watch runs. A View belongs to one goroutine.
type View struct {
	client   *Client
	changed  chan struct{}
	watches  map[watchKey]*watch
	followed map[following]struct{}
}

type following struct {
	watch *watch
	topic topic
}

// View opens a view. Close it when done.
func (c *Client) View() *View {
	return &View{client: c, changed: make(chan struct{}, 1), watches: map[watchKey]*watch{}, followed: map[following]struct{}{}}
}

// Changed receives after a change to the objects of any key that the view has read, even one that had none.
func (v *View) Changed() <-chan struct{} { return v.changed }

// Live returns a reader that asks the API server for all but [Query.Context].
func (v *View) Live() Reader { return live{client: v.client, view: v} }

// Close lets go of the view's watches.
func (v *View) Close() {
	for f := range v.followed {
		f.watch.unfollow(f.topic, v)
	}
	for id, w := range v.watches {
		v.client.release(id, w)
	}
	clear(v.followed)
	clear(v.watches)
}

func (v *View) wake() {
	select {
	case v.changed <- struct{}{}:
	default:
	}
}

func (v *View) read(ctx context.Context, from source, namespace, key string) ([]any, error) {
	if v.client.narrow && from.query().Context {
		return nil, nil
	}
	w, at := v.watch(from, namespace, key), topic{namespace, key}
	if _, ok := v.followed[following{w, at}]; !ok && key != Everything {
		v.followed[following{w, at}] = struct{}{}
		w.follow(at, v)
	}
	if err := w.ready(ctx); err != nil {
		if key != Everything {
			w.need()
		}
		return nil, err
	}
	return w.list(at), nil
}

func (v *View) watch(from source, namespace, key string) *watch {
	id := watchKey{source: from, namespace: namespace}
	if from.query().PerKey || v.client.narrow {
		id.key = key
	} else if v.client.wide {
		id.namespace = metav1.NamespaceAll
	}
	if v.watches[id] == nil {
		v.watches[id] = v.client.acquire(id)
	}
	return v.watches[id]
}

// Departed returns the last known state of the pods with the key that were lately deleted
// without having succeeded. Only a reader with a view behind it knows any.
func Departed(r Reader, from Source[corev1.Pod], namespace, key string) []*corev1.Pod {
	view, _ := r.(*View)
	if l, ok := r.(live); ok {
		view = l.view
	}
	if view == nil {
		return nil
	}
	w := view.watch(from, namespace, key)
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.departed[topic{namespace, key}])
}
