package manifest

import (
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/runtender/runtender/internal/wire"
)

const (
	resultsMount  = "/runtender/results"
	resultsVolume = "runtender-results"
)

// adaptPod gives a pod template the run's environment, results folder and memory.
func (r *rendering) adaptPod(t template) {
	if r.spec.Results.PVC != "" && !t.auxiliary {
		r.mountResults(t)
	}
	for _, container := range t.containers() {
		setEnv(container.at("env"), r.env)
		if bytes := r.attempt.Memory[wire.GroupContainer(t.group, container.at("name").text())]; bytes > 0 {
			setMemory(container.at("resources"), bytes)
		}
	}
}

// setEnv puts variables first, because $(NAME) in a value sees only those above it.
func setEnv(env field, variables map[string]string) {
	var list []any
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, map[string]any{"name": name, "value": variables[name]})
	}
	for _, variable := range env.items() {
		if _, replaced := variables[variable.at("name").text()]; !replaced {
			list = append(list, variable.value())
		}
	}
	env.set(list)
}

func (r *rendering) mountResults(t template) {
	// The kubelet can hang on a pod that has two volumes for one claim, so use the one there is.
	volumes := t.at("spec", "volumes")
	volume := resultsVolume
	if i := slices.IndexFunc(volumes.items(), func(v field) bool {
		claim := v.at("persistentVolumeClaim")
		return claim.at("claimName").text() == r.spec.Results.PVC && !claim.at("readOnly").isTrue()
	}); i >= 0 {
		volume = volumes.items()[i].at("name").text()
	} else {
		volumes.putNamed(map[string]any{"name": volume, "persistentVolumeClaim": map[string]any{"claimName": r.spec.Results.PVC}})
	}
	folder := strings.TrimPrefix(path.Join(r.spec.Results.Path, r.ref.RunID), "/")
	for _, container := range t.containers() {
		list := []any{map[string]any{"name": volume, "mountPath": resultsMount, "subPath": folder}}
		for _, mount := range container.at("volumeMounts").items() {
			if mount.at("mountPath").text() != resultsMount {
				list = append(list, mount.value())
			}
		}
		container.at("volumeMounts").set(list)
	}
}

// setMemory keeps the ratio of request to limit, and with it the pod's quality of service.
func setMemory(resources field, bytes int64) {
	limit, request := resources.at("limits", "memory"), resources.at("requests", "memory")
	oldLimit, oldRequest := memoryOf(limit), memoryOf(request)
	if oldLimit == 0 {
		request.set(formatMemory(bytes))
		return
	}
	limit.set(formatMemory(bytes))
	if oldRequest > 0 {
		const mebibyte = 1 << 20
		scaled := float64(oldRequest) / float64(oldLimit) * float64(bytes)
		request.set(formatMemory(min(int64(math.Ceil(scaled/mebibyte))*mebibyte, bytes)))
	}
}

// memoryOf returns a quantity in bytes, and 0 if it is absent.
func memoryOf(f field) int64 {
	quantity, err := resource.ParseQuantity(fmt.Sprint(f.value()))
	if err != nil {
		return 0
	}
	return quantity.Value()
}

func formatMemory(bytes int64) string { return resource.NewQuantity(bytes, resource.BinarySI).String() }
