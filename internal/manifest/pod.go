package manifest

import (
	"maps"
	"slices"

	"github.com/runtender/runtender/internal/document"
	"github.com/runtender/runtender/internal/ids"
	"github.com/runtender/runtender/internal/kind"
)

const (
	resultsMount  = "/runtender/results"
	resultsVolume = "runtender-results"
)

// adaptPod gives a pod template the run's environment, results folder, memory and nodes to avoid.
func (r *rendering) adaptPod(t kind.Template) {
	if r.Spec.Results.PVC != "" && !t.Auxiliary {
		r.mountResults(t)
	}
	for _, container := range t.Containers() {
		setEnv(t.Setting(container, "env"), r.Env)
	}
	growMemory(t, r.attempt.Memory)
	avoidNodes(t, r.attempt.Avoid)
}

// setEnv puts variables first, because $(NAME) in a value sees only those above it.
func setEnv(env document.Field, variables map[string]string) {
	var list []any
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, map[string]any{"name": name, "value": variables[name]})
	}
	for _, variable := range env.Items() {
		if _, replaced := variables[variable.At("name").Text()]; !replaced {
			list = append(list, variable.Value())
		}
	}
	env.Set(list)
}

func (r *rendering) mountResults(t kind.Template) {
	volume := t.VolumeFor(r.Spec.Results.PVC, resultsVolume)
	folder := ids.ResultsFolder(r.Spec, r.Ref.RunID)
	for _, container := range t.Containers() {
		kind.PutMount(container, map[string]any{"name": volume, "mountPath": resultsMount, "subPath": folder})
	}
}
