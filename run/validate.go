package run

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
)

const maxSubmittedBy = 256

var idPattern = regexp.MustCompile(`^[a-z0-9]{10}$`)

// Validate checks everything but the manifest's content, and names every field at fault.
func (s Spec) Validate() error {
	var f faults
	switch size := len(s.Manifest); {
	case strings.TrimSpace(string(s.Manifest)) == "":
		f.add("manifest", "is required: give the YAML or JSON of a Job or RayJob")
	case size > MaxManifestBytes:
		f.add("manifest", "is %d bytes, over the limit of 1 MiB; move large data to a ConfigMap or a volume", size)
	}
	f.name("name", s.Name, validation.IsDNS1123Subdomain)
	f.name("namespace", s.Namespace, validation.IsDNS1123Label)
	f.name("mainContainer", s.MainContainer, validation.IsDNS1123Label)
	if s.ID != "" && !idPattern.MatchString(s.ID) {
		f.add("id", "%.80q is not 10 characters of a-z and 0-9; leave it out to get one", s.ID)
	}
	if !slices.Contains([]Cleanup{"", CleanupAuto, CleanupAlways, CleanupNever}, s.Cleanup) {
		f.add("cleanup", "%.80q is not auto, always or never", s.Cleanup)
	}
	if utf8.RuneCountInString(s.SubmittedBy) > maxSubmittedBy {
		f.add("submittedBy", "is over the limit of %d characters", maxSubmittedBy)
	}
	f.env(s.Env)
	f.labels(s.Labels)
	f.duration("timeouts.queue", s.Timeouts.Queue)
	f.duration("timeouts.start", s.Timeouts.Start)
	f.duration("timeouts.run", s.Timeouts.Run)
	f.duration("timeouts.teardown", s.Timeouts.Teardown)
	f.duration("keepFor", s.KeepFor)
	f.grace(s.Grace)
	f.retry(s.Retry)
	f.results(s.Results)
	return errors.Join(f...)
}

type faults []error

func (f *faults) add(field, format string, args ...any) {
	*f = append(*f, fmt.Errorf("%s: %s", field, fmt.Sprintf(format, args...)))
}

// name checks an optional value against one of Kubernetes's own rules.
func (f *faults) name(field, value string, rule func(string) []string) {
	if value != "" {
		f.rule(field, value, rule)
	}
}

func (f *faults) rule(field, value string, rule func(string) []string) {
	if broken := rule(value); len(broken) > 0 {
		advice, _, _ := strings.Cut(broken[0], " (e.g.")
		f.add(field, "%.80q: %s", value, advice)
	}
}

func (f *faults) duration(field string, d *Duration) {
	if d != nil && *d < 0 {
		f.add(field, "%s is negative", d)
	}
}

func (f *faults) env(env map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		f.rule("env", name, validation.IsRelaxedEnvVarName)
		if slices.Contains([]string{EnvRunID, EnvWorkload, EnvAttempt, EnvLeader, EnvResults}, name) {
			f.add("env", "%s is set by runtender; choose another name", name)
		}
	}
}

func (f *faults) labels(labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		f.rule("labels", key, validation.IsQualifiedName)
		f.rule(fmt.Sprintf("labels[%.80q]", key), labels[key], validation.IsValidLabelValue)
		if slices.Contains([]string{LabelName, LabelRunID, LabelAttempt}, key) {
			f.add("labels", "%s is set by runtender; choose another key", key)
		}
	}
}

func (f *faults) grace(grace map[Reason]Duration) {
	for _, reason := range slices.Sorted(maps.Keys(grace)) {
		if reason != AllReasons && !slices.Contains(graced, reason) {
			f.add("grace", "%.80q has no grace; use all or one of %v", reason, graced)
			continue
		}
		f.duration("grace."+string(reason), new(grace[reason]))
	}
}

func (f *faults) retry(r Retry) {
	if r.Max < 0 || r.Max > MaxRetries {
		f.add("retry.max", "%d is outside the limit of 0 to %d", r.Max, MaxRetries)
	}
	for _, reason := range r.On {
		if !slices.Contains(retryable, reason) {
			f.add("retry.on", "%.80q cannot be retried; use any of %v", reason, retryable)
		}
	}
	f.duration("retry.backoff", r.Backoff)
	if factor := r.MemoryFactor; factor != 0 && (factor < 1 || math.IsNaN(factor) || math.IsInf(factor, 0)) {
		f.add("retry.memoryFactor", "%g is not a number of 1 or more", factor)
	}
	if r.MemoryMax != "" {
		if limit, err := resource.ParseQuantity(r.MemoryMax); err != nil || limit.Sign() <= 0 {
			f.add("retry.memoryMax", `%.80q is not a quantity such as "64Gi"`, r.MemoryMax)
		}
	}
}

func (f *faults) results(r Results) {
	f.name("results.pvc", r.PVC, validation.IsDNS1123Subdomain)
	if r.PVC == "" && r.Path != "" {
		f.add("results.pvc", "is required with results.path")
	}
	if slices.Contains(strings.Split(r.Path, "/"), "..") {
		f.add("results.path", `%.80q must stay inside the claim, with no ".."`, r.Path)
	}
}
