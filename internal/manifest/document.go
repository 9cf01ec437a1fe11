package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// A document is one object of a manifest. It stays untyped, because decoding into Go types would
// drop the fields that are newer than those types.
type document struct {
	object map[string]any
	// kind and name are as written. The name falls back on generateName less its dash.
	kind, name string

	number int        // counted from 1, empty documents aside
	offset int        // lines of the file above the text that syntax was parsed from
	syntax *yaml.Node // nil for JSON that YAML cannot read
}

func (d *document) identify() {
	root := d.root()
	d.kind = root.at("kind").text()
	d.name = cmp.Or(root.at("metadata", "name").text(), strings.TrimRight(root.at("metadata", "generateName").text(), "-."))
}

func (d *document) String() string { return strings.TrimSpace(d.kind + " " + d.name) }

func (d *document) clone() *document {
	clone := *d
	clone.object = runtime.DeepCopyJSON(d.object)
	return &clone
}

func (d *document) unstructured() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: d.object}
}

func (d *document) root() field { return field{doc: d} }

// at is short for root().at.
func (d *document) at(keys ...string) field { return d.root().at(keys...) }

// A field is a place in a document, which need not exist. Reading one that is absent, or of
// another type, gives a zero value; setting one makes the objects above it.
type field struct {
	doc    *document
	parent *field // nil at the root
	key    string // in an object; an item of a list has its list's
	index  int    // in a list, else -1
}

func (f field) at(keys ...string) field {
	for _, key := range keys {
		f = field{doc: f.doc, parent: new(f), key: key, index: -1}
	}
	return f
}

// path is as in spec.containers[0].image, and empty at the root.
func (f field) path() string {
	switch {
	case f.parent == nil:
		return ""
	case f.index >= 0:
		return fmt.Sprintf("%s[%d]", f.parent.path(), f.index)
	}
	return strings.TrimPrefix(f.parent.path()+"."+f.key, ".")
}

func (f field) value() any {
	switch {
	case f.parent == nil:
		return f.doc.object
	case f.index >= 0:
		return f.parent.list()[f.index]
	}
	return f.parent.object()[f.key]
}

func as[T any](f field) T {
	value, _ := f.value().(T)
	return value
}

func (f field) exists() bool           { return f.value() != nil }
func (f field) text() string           { return as[string](f) }
func (f field) number() int64          { return as[int64](f) }
func (f field) isTrue() bool           { return as[bool](f) }
func (f field) list() []any            { return as[[]any](f) }
func (f field) object() map[string]any { return as[map[string]any](f) }

// items returns the items of a list. They are valid until the list is set again.
func (f field) items() []field {
	items := make([]field, len(f.list()))
	for i := range items {
		items[i] = field{doc: f.doc, parent: &f, key: f.key, index: i}
	}
	return items
}

// members returns the fields of an object, in the order of their keys.
func (f field) members() []field {
	var members []field
	for _, key := range slices.Sorted(maps.Keys(f.object())) {
		members = append(members, f.at(key))
	}
	return members
}

// walk visits a field and, where visit returns true, those below it.
func (f field) walk(visit func(field) bool) {
	if visit(f) {
		for _, child := range append(f.members(), f.items()...) {
			child.walk(visit)
		}
	}
}

// set takes the types of decoded JSON: string, int64, bool, []any and map[string]any.
func (f field) set(value any) {
	if f.index >= 0 {
		f.parent.list()[f.index] = value
		return
	}
	if f.parent.object() == nil {
		f.parent.set(map[string]any{})
	}
	f.parent.object()[f.key] = value
}

func (f field) setAll(values map[string]string) {
	for key, value := range values {
		f.at(key).set(value)
	}
}

// putNamed adds an item to the end of a list, in place of any that has its name.
func (f field) putNamed(item map[string]any) {
	f.set(append(slices.DeleteFunc(f.list(), func(other any) bool {
		object, _ := other.(map[string]any)
		return object["name"] == item["name"]
	}), item))
}

// remove deletes members of an object.
func (f field) remove(keys ...string) {
	for _, key := range keys {
		delete(f.object(), key)
	}
}

// line is where the field is written or, if it is absent, the nearest one above it.
func (f field) line() int {
	_, line := f.find()
	return f.doc.offset + line
}

func (f field) find() (*yaml.Node, int) {
	if f.parent == nil {
		if f.doc.syntax == nil {
			return nil, 1
		}
		return f.doc.syntax, f.doc.syntax.Line
	}
	node, line := f.parent.find()
	switch {
	case node == nil:
	case node.Kind == yaml.SequenceNode && f.index >= 0 && f.index < len(node.Content):
		return node.Content[f.index], node.Content[f.index].Line
	case node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			if pair[0].Value == f.key {
				return pair[1], pair[0].Line
			}
		}
	}
	return nil, line
}

// quote shows a value of the user's in a message.
func quote(value string) string { return strconv.Quote(fmt.Sprintf("%.80s", value)) }
