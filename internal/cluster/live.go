package cluster

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Live returns a reader that asks the API server, starts no watch, and finds no [Query.Context].
func (c *Client) Live() Reader { return live{client: c} }

type live struct {
	client *Client
	// view serves what is only context. It may be nil.
	view *View
}

func (l live) read(ctx context.Context, from source, namespace, key string) ([]any, error) {
	query := from.query()
	if query.Context {
		if l.view == nil {
			return nil, nil
		}
		return l.view.read(ctx, from, namespace, key)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, err := l.fetch(ctx, from, namespace, key)
	if err != nil {
		return nil, err
	}
	objects := make([]any, len(found))
	for i, object := range found {
		if objects[i], err = from.convert(object); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func (l live) fetch(ctx context.Context, from source, namespace, key string) ([]runtime.Object, error) {
	query := from.query()
	if query.KeyLabel != "" || key == Everything {
		list, err := from.lister(l.client, namespace).ListWithContext(ctx, query.narrow(metav1.ListOptions{}, key))
		if err != nil {
			return nil, err
		}
		return meta.ExtractList(list)
	}
	// A read by name finds the object even if somebody has taken its labels off.
	var object runtime.Object
	var err error
	if _, partial := from.(Source[metav1.PartialObjectMetadata]); partial {
		object, err = l.client.metadata.Resource(query.Kind.GroupVersionResource).Namespace(namespace).Get(ctx, key, metav1.GetOptions{})
	} else {
		object, err = l.client.dynamic.Resource(query.Kind.GroupVersionResource).Namespace(namespace).Get(ctx, key, metav1.GetOptions{})
	}
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return []runtime.Object{object}, err
}

// Lookup reads one object's metadata from the API server. It returns nil if there is no such object.
func (c *Client) Lookup(ctx context.Context, kind Kind, namespace, name string) (*Object, error) {
	found, err := live{client: c}.read(ctx, Source[metav1.PartialObjectMetadata]{Kind: kind}, namespace, name)
	if err != nil {
		return nil, fmt.Errorf("read %s %s: %w", kind.Name, name, err)
	}
	for _, partial := range typed[metav1.PartialObjectMetadata](found) {
		return &Object{Kind: kind, Object: partial}, nil
	}
	return nil, nil
}
