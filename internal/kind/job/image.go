package job

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/internal/document"
	"github.com/runtender/runtender/internal/kind"
	"github.com/runtender/runtender/internal/object"
)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// FromImage returns a one-pod Job named after the image, which runs once.
// With no command it runs the image's own.
func FromImage(image string, command []string) *document.Document {
	repository, _, _ := strings.Cut(image, "@")
	name, _, _ := strings.Cut(path.Base(repository), ":")
	name = strings.Trim(fmt.Sprintf("%.63s", notInName.ReplaceAllString(strings.ToLower(name), "-")), "-")

	container := map[string]any{"name": "main", "image": image}
	kind.Override{Command: command}.SetCommand(document.New(container).Root())
	return document.New(map[string]any{
		"apiVersion": object.Job.APIVersion(),
		"kind":       object.Job.Kind,
		"metadata":   map[string]any{"name": cmp.Or(name, "run")},
		"spec": map[string]any{
			"backoffLimit": 0,
			"template":     map[string]any{"spec": map[string]any{"restartPolicy": corev1.RestartPolicyNever, "containers": []any{container}}},
		},
	})
}
