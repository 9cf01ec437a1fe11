package manifest

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
)

// editedHeader starts a text that is no longer the user's file.
const editedHeader = "# Written by runtender from its command line.\n"

// Overrides are the changes that the command line makes to a file. The zero value changes nothing.
type Overrides struct {
	// Workload names the Job or RayJob to keep, where there are several.
	Workload string
	// Image replaces that of a Job's main container. In a RayJob it replaces the head's image,
	// and the same image wherever else it is used.
	Image string
	// Command replaces the command and arguments of a Job's main container, or a RayJob's entrypoint.
	Command []string
	// MainContainer says which container that is. Default: the one that kubectl logs would choose.
	MainContainer string
}

// Edit decodes a file and applies overrides. With none it keeps the text, and so its line numbers.
// It checks only what it must read; [Load] checks the rest.
func Edit(data []byte, source string, o Overrides) (run.Manifest, error) {
	r := newReport(source)
	text, err := decodeText(data, r.source)
	if err != nil || o.Workload == "" && o.Image == "" && len(o.Command) == 0 {
		return run.Manifest(text), err
	}
	documents := read(text, r)
	if err := r.err(); err != nil {
		return "", err
	}
	workloads := slices.DeleteFunc(slices.Clone(documents), func(doc *document) bool { return workloadKindOf(doc) == nil })
	chosen := slices.DeleteFunc(slices.Clone(workloads), func(doc *document) bool { return o.Workload != "" && doc.name != o.Workload })
	switch {
	case len(chosen) == 1:
		o.apply(chosen[0], r)
	case len(workloads) == 0 || o.Workload == "":
		return run.Manifest(text), nil // which Load refuses, with its other faults
	case len(chosen) == 0:
		r.faultAt(0, "has no workload named %s; give --workload one of %s", quote(o.Workload), listed(workloads))
	default:
		r.faultAt(0, "has %d workloads named %s; rename one, or split the file", len(chosen), quote(o.Workload))
	}
	if err := r.err(); err != nil {
		return "", err
	}
	text, err = write(slices.DeleteFunc(documents, func(doc *document) bool { return doc != chosen[0] && workloadKindOf(doc) != nil }))
	return run.Manifest(editedHeader + text), err
}

func (o Overrides) apply(workload *document, r *report) {
	k := workloadKindOf(workload)
	templates := k.templates(workload)
	var main field
	found := false
	if len(templates) > 0 && !borrowsCluster(workload.at("spec")) {
		main, found = templates[0].mainContainer(o.MainContainer)
		found = found && main.object() != nil
	}
	switch {
	case found, o.Image == "" && (len(o.Command) == 0 || workload.kind == run.KindRayJob):
	case o.MainContainer != "":
		r.fault(workload.root(), "has no container %s; check --main-container", quote(o.MainContainer))
		return
	default:
		r.fault(workload.root(), "has no container of its own to change; leave out --image, or add one")
		return
	}
	if len(o.Command) > 0 {
		k.setCommand(workload, main, o.Command)
	}
	if o.Image == "" {
		return
	}
	// Every node of a Ray cluster must run the same versions of Ray and Python.
	if old := main.at("image").text(); workload.kind == run.KindRayJob && old != "" {
		for _, t := range templates {
			for _, container := range t.containers() {
				if container.at("image").text() == old {
					container.at("image").set(o.Image)
				}
			}
			if first, ok := t.mainContainer(""); ok && !t.auxiliary && first.at("image").text() != o.Image && first.path() != main.path() {
				r.fault(first.at("image"), "differs from the head's, so --image cannot stand for both; change the images in the file")
			}
		}
	}
	main.at("image").set(o.Image)
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// FromImage returns a one-pod Job named after the image, which runs once.
// With no command it runs the image's own.
func FromImage(image string, command []string) run.Manifest {
	repository, _, _ := strings.Cut(image, "@")
	name, _, _ := strings.Cut(path.Base(repository), ":")
	name = strings.Trim(fmt.Sprintf("%.63s", notInName.ReplaceAllString(strings.ToLower(name), "-")), "-")
	if name == "" {
		name = "run"
	}
	container := map[string]any{"name": "main", "image": image}
	if len(command) > 0 {
		container["command"] = command
	}
	text, _ := write([]*document{{object: map[string]any{ // which cannot fail on maps of strings
		"apiVersion": kinds[run.KindJob].apiVersion,
		"kind":       run.KindJob,
		"metadata":   map[string]any{"name": name},
		"spec": map[string]any{
			"backoffLimit": 0,
			"template":     map[string]any{"spec": map[string]any{"restartPolicy": corev1.RestartPolicyNever, "containers": []any{container}}},
		},
	}}})
	return run.Manifest(editedHeader + text)
}
