package cluster

import (
	"context"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	k8swatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// Query describes a set of objects that can be read by key, from a watch or live.
type Query struct {
	Kind Kind
	// Labels and Fields select the objects that the watch holds.
	Labels, Fields string
	// KeyLabel is the label whose value is an object's key. Without it the key is the object's
	// name, or for an Event the UID of its subject.
	KeyLabel string
	// PerKey gives each key a watch of its own, for objects that no label marks as runtender's.
	PerKey bool
	// Context marks objects that only explain a verdict. Even a live reader takes them from the watch.
	Context bool
}

// Source is a [Query] whose objects are of type T. With T [metav1.PartialObjectMetadata], nothing
// but metadata leaves the API server.
type Source[T any] Query

// Reader reads objects by key: [Client.Live] from the API server, a [View] from the watches.
type Reader interface {
	read(ctx context.Context, from source, namespace, key string) ([]any, error)
}

// Everything is the key of all the objects of a source.
const Everything = ""

// List returns the objects with the key. They are shared: do not change them.
func (s Source[T]) List(ctx context.Context, r Reader, namespace, key string) ([]*T, error) {
	objects, err := r.read(ctx, s, namespace, key)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.Kind.Resource, err)
	}
	return typed[T](objects), nil
}

// Get returns the object with the key, or nil. From a [View], nil may mean "not seen yet".
func (s Source[T]) Get(ctx context.Context, r Reader, namespace, key string) (*T, error) {
	objects, err := s.List(ctx, r, namespace, key)
	if len(objects) == 0 {
		return nil, err
	}
	return objects[0], nil
}

// Unavailable reports whether an error means that the kind is not installed, or not ours to read.
func Unavailable(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) }

func typed[T any](objects []any) []*T {
	list := make([]*T, 0, len(objects))
	for _, object := range objects {
		if item, ok := object.(*T); ok {
			list = append(list, item)
		}
	}
	return list
}

// source is a Source with its type forgotten. Its values are comparable.
type source interface {
	query() Query
	convert(object any) (any, error)
	lister(c *Client, namespace string) *cache.ListWatch
}

func (s Source[T]) query() Query { return Query(s) }

// convert gives an object its type, and drops what nothing here reads.
func (s Source[T]) convert(object any) (any, error) {
	if loose, ok := object.(*unstructured.Unstructured); ok {
		object = new(T)
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(loose.Object, object); err != nil {
			return nil, fmt.Errorf("decode %s %s: %w", s.Kind.Name, loose.GetName(), err)
		}
	}
	if meta, ok := object.(metav1.Object); ok {
		meta.SetManagedFields(nil)
		// kubectl keeps a copy of the object here, a Secret's values included.
		delete(meta.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	}
	if node, ok := object.(*corev1.Node); ok {
		node.Status.Images = nil
	}
	return object, nil
}

// lister picks the cheapest client that yields T: built-in kinds travel as protobuf.
func (s Source[T]) lister(c *Client, namespace string) *cache.ListWatch {
	switch any((*T)(nil)).(type) {
	case *corev1.Pod:
		return listWatch(c.Typed.CoreV1().Pods(namespace))
	case *corev1.Event:
		return listWatch(c.Typed.CoreV1().Events(namespace))
	case *corev1.Node:
		return listWatch(c.Typed.CoreV1().Nodes())
	case *batchv1.Job:
		return listWatch(c.Typed.BatchV1().Jobs(namespace))
	case *metav1.PartialObjectMetadata:
		return listWatch(c.metadata.Resource(s.Kind.GroupVersionResource).Namespace(namespace))
	default:
		return listWatch(c.dynamic.Resource(s.Kind.GroupVersionResource).Namespace(namespace))
	}
}

type listWatcher[L runtime.Object] interface {
	List(ctx context.Context, options metav1.ListOptions) (L, error)
	Watch(ctx context.Context, options metav1.ListOptions) (k8swatch.Interface, error)
}

func listWatch[L runtime.Object](client listWatcher[L]) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, options)
		},
		WatchFuncWithContext: client.Watch,
	}
}

func (q Query) keyOf(object metav1.Object) string {
	if event, ok := object.(*corev1.Event); ok {
		return string(event.InvolvedObject.UID)
	}
	if q.KeyLabel != "" {
		return object.GetLabels()[q.KeyLabel]
	}
	return object.GetName()
}

// narrow adds the query's selectors, and the key's, to options.
func (q Query) narrow(options metav1.ListOptions, key string) metav1.ListOptions {
	options.LabelSelector, options.FieldSelector = q.Labels, q.Fields
	switch {
	case key == Everything:
	case q.KeyLabel != "":
		options.LabelSelector = and(q.Labels, q.KeyLabel+"="+key)
	default:
		options.FieldSelector = and(q.Fields, "metadata.name="+key)
	}
	return options
}

func and(selector, term string) string {
	if selector == "" {
		return term
	}
	return selector + "," + term
}
