package manifest

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// redacted is not base64, so that a cluster refuses a Secret copied from a dry run.
const redacted = "<redacted>"

// All returns every object, in the order in which to create them.
func (o *Objects) All() []*unstructured.Unstructured {
	return slices.Concat(o.Shared, o.Companions, []*unstructured.Unstructured{o.Workload})
}

// YAML returns every object as a document, with the values of Secrets hidden.
func (o *Objects) YAML() (string, error) { return write(o.printable()) }

// List returns every object in a Kubernetes List, with the values of Secrets hidden.
func (o *Objects) List() map[string]any {
	var items []any
	for _, doc := range o.printable() {
		items = append(items, doc.object)
	}
	return map[string]any{"apiVersion": "v1", "kind": "List", "items": items}
}

func (o *Objects) printable() []*document {
	var documents []*document
	for _, object := range o.All() {
		doc := &document{object: object.DeepCopy().Object}
		doc.identify()
		if doc.kind == kindSecret {
			redact(doc)
		}
		documents = append(documents, doc)
	}
	return documents
}

// redact hides all but what is known to be harmless, since values also turn up under a misspelt
// stringData, and in the annotations where tools keep a copy of what they applied.
func redact(secret *document) {
	for _, annotation := range secret.at("metadata", "annotations").members() {
		if !strings.HasPrefix(annotation.key, ownPrefix) {
			annotation.set(redacted)
		}
	}
	harmless := []string{"apiVersion", "kind", "type", "immutable", "metadata.name", "metadata.namespace", "metadata.labels", "metadata.annotations"}
	secret.root().walk(func(f field) bool {
		if slices.Contains(harmless, f.path()) {
			return false
		}
		if f.object() == nil {
			f.set(redacted)
		}
		return true
	})
}

// write uses the version of the library that kubectl reads with, which knows what to quote.
func write(documents []*document) (string, error) {
	var texts []string
	for _, doc := range documents {
		text, err := yaml.Marshal(doc.object)
		if err != nil {
			return "", fmt.Errorf("writing %s: %w", doc, err)
		}
		texts = append(texts, string(text))
	}
	return strings.Join(texts, "---\n"), nil
}
