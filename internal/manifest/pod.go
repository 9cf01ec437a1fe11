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
	// The kubelet can hang on a pod that has two volumes for one claim, so use the one there is.
	volumes := t.At("spec", "volumes")
	volume := resultsVolume
	if i := slices.IndexFunc(volumes.Items(), func(v document.Field) bool {
		claim := v.At("persistentVolumeClaim")
		return claim.At("claimName").Text() == r.Spec.Results.PVC && !claim.At("readOnly").IsTrue()
	}); i >= 0 {
		volume = volumes.Items()[i].At("name").Text()
	} else {
		volumes.PutNamed(map[string]any{"name": volume, "persistentVolumeClaim": map[string]any{"claimName": r.Spec.Results.PVC}})
	}
	folder := ids.ResultsFolder(r.Spec, r.Ref.RunID)
	for _, container := range t.Containers() {
		list := []any{map[string]any{"name": volume, "mountPath": resultsMount, "subPath": folder}}
		for _, mount := range container.At("volumeMounts").Items() {
			if mount.At("mountPath").Text() != resultsMount {
				list = append(list, mount.Value())
			}
		}
		container.At("volumeMounts").Set(list)
	}
}
