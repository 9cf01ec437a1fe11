package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// Create sends an object just as it is, and returns what the server stored and warned of.
// A field that the server does not know is an error. The caller sets the deadline.
func (c *Client) Create(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, []string, error) {
	return c.create(ctx, object, nil)
}

// DryRun asks the server whether it would create an object.
func (c *Client) DryRun(ctx context.Context, object *unstructured.Unstructured) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*requestTimeout)
	defer cancel()
	_, warnings, err := c.create(ctx, object, []string{metav1.DryRunAll})
	return warnings, err
}

func (c *Client) create(ctx context.Context, object *unstructured.Unstructured, dryRun []string) (*unstructured.Unstructured, []string, error) {
	kind, err := KindOf(object.GetKind())
	if err != nil {
		return nil, nil, err
	}
	var warnings []string
	created, err := c.dynamic.Resource(object.GroupVersionKind().GroupVersion().WithResource(kind.Resource)).
		Namespace(object.GetNamespace()).
		Create(context.WithValue(ctx, warningCollector{}, &warnings), object,
			metav1.CreateOptions{FieldManager: agent, FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun})
	if err != nil {
		return nil, warnings, fmt.Errorf("create %s %s: %w", kind.Name, object.GetName(), err)
	}
	return created, warnings, nil
}

// Delete deletes this very object and, in the background, what it owns. Pods get their grace
// period. It is no error if the object has gone, or another has taken its name.
func (c *Client) Delete(ctx context.Context, object Object) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := c.metadata.Resource(object.Kind.GroupVersionResource).Namespace(object.GetNamespace()).Delete(ctx, object.GetName(),
		metav1.DeleteOptions{
			Preconditions:     metav1.NewUIDPreconditions(string(object.GetUID())),
			PropagationPolicy: new(metav1.DeletePropagationBackground),
		})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("delete %s: %w", object, err)
	}
	return nil
}

// Patch is a JSON merge patch in two parts, either of which may be nil.
type Patch struct {
	Metadata map[string]any `json:"metadata"`
	Spec     any            `json:"spec,omitempty"`
}

// Patch changes this very object: the server refuses it for another of the same name.
// It is no error if the object has gone.
func (c *Client) Patch(ctx context.Context, object Object, patch Patch) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if patch.Metadata == nil {
		patch.Metadata = map[string]any{}
	}
	patch.Metadata["uid"] = object.GetUID()
	body, err := json.Marshal(patch)
	if err == nil {
		_, err = c.metadata.Resource(object.Kind.GroupVersionResource).Namespace(object.GetNamespace()).
			Patch(ctx, object.GetName(), types.MergePatchType, body, metav1.PatchOptions{FieldManager: agent})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("patch %s: %w", object, err)
	}
	return nil
}

// warningCollector hands the server's warnings to the request that asked for them, and drops the rest.
type warningCollector struct{}

func (key warningCollector) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if warnings, ok := ctx.Value(key).(*[]string); ok {
		*warnings = append(*warnings, text)
	}
}
