// Package manifest turns the text that a user wrote into the objects of one attempt.
// It does no I/O and imports no client. docs/manifests.md lists every change that it makes.
package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/runtender/runtender/run"
)

const queueLabel = "kueue.x-k8s.io/queue-name"

// Manifest is a checked manifest. It never changes, and is safe for concurrent use.
type Manifest struct {
	spec       run.Spec
	workload   *document
	companions []*document
	// namespace is the one that the documents name, if any does.
	namespace string
	warnings  findings
}

// Load reads spec.Manifest and checks it against the rest of the spec. Its error has one line for
// each fault, starting with source, which defaults to "manifest".
func Load(spec run.Spec, source string) (*Manifest, error) {
	r := newReport(source)
	text, err := decodeText(spec.Manifest, r.source)
	if err != nil {
		return nil, err
	}
	r.edited = strings.HasPrefix(text, editedHeader)
	documents := read(text, r)
	allRead := len(r.faults.kept) == 0

	m := &Manifest{spec: spec}
	var workloads []*document
	for _, doc := range documents {
		if !m.admit(doc, r) {
			continue
		}
		forgetServer(doc, r)
		r.checkShape(doc.root(), kinds[doc.kind].goType)
		if workloadKindOf(doc) != nil {
			m.checkWorkload(doc, r)
			workloads = append(workloads, doc)
		} else {
			m.checkCompanion(doc, r)
			m.companions = append(m.companions, doc)
		}
	}
	switch {
	case len(workloads) > 1:
		r.faultAt(0, "holds %d workloads (%s) and a run takes one; choose with --workload NAME, or split the file", len(workloads), listed(workloads))
	case len(workloads) == 1:
		m.workload = workloads[0]
		m.checkNamespace(r)
	case allRead:
		r.faultAt(0, "holds no Job (batch/v1) or RayJob (ray.io/v1); a run needs one")
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	m.warnings = r.warnings
	return m, nil
}

// Kind is Job or RayJob.
func (m *Manifest) Kind() string { return m.workload.kind }

// Name is the logical name: the spec's, else the workload's.
func (m *Manifest) Name() string { return cmp.Or(m.spec.Name, m.workload.name) }

// Namespace is the spec's, else the manifest's. It is empty when neither names one.
func (m *Manifest) Namespace() string { return cmp.Or(m.spec.Namespace, m.namespace) }

// Warnings are things to know that do not stop a run.
func (m *Manifest) Warnings() []string { return m.warnings.list() }

// admit reports whether the run is to create a document.
func (m *Manifest) admit(doc *document, r *report) bool {
	apiVersion := doc.at("apiVersion")
	k, known := kinds[doc.kind]
	switch {
	case doc.kind == "":
		r.fault(doc.at("kind"), "is required; every document must be a Kubernetes object")
	case !known && intendedKind(doc.kind) != "":
		r.fault(doc.at("kind"), "%s is not a kind; write %s", quote(doc.kind), intendedKind(doc.kind))
	case apiVersion.text() == "":
		r.fault(apiVersion, "is required; write %s", cmp.Or(k.apiVersion, "that of the kind"))
	case known && apiVersion.text() != k.apiVersion && apiGroup(apiVersion.text()) == apiGroup(k.apiVersion):
		r.fault(apiVersion, "%s is not supported; write %s", quote(apiVersion.text()), k.apiVersion)
	case apiVersion.text() != k.apiVersion && m.spec.IgnoreOtherKinds:
		r.warn(doc.root(), "left out, because a run may not create this kind; if the run needs it, apply it once with kubectl")
	case apiVersion.text() != k.apiVersion:
		r.fault(doc.root(), "a run may not create this kind (apiVersion %s); apply it once with kubectl, then remove it from the file or pass --ignore-other-kinds", quote(apiVersion.text()))
	case doc.kind == kindSecret && !m.spec.AllowInlineSecrets:
		r.fault(doc.root(), "Temporal's history would hold this Secret; create it with kubectl and remove it from the file, or pass --allow-inline-secrets")
	default:
		return true
	}
	return false
}

func apiGroup(apiVersion string) string {
	return apiVersion[:max(strings.Index(apiVersion, "/"), 0)]
}

func (m *Manifest) checkWorkload(doc *document, r *report) {
	if m.spec.Name == "" {
		r.checkName(doc, ", or pass --name")
	}
	k := workloadKindOf(doc)
	k.check(doc, m.spec, r)
	for _, t := range k.templates(doc) {
		for _, container := range t.containers() {
			if !container.at("name").exists() {
				r.fault(container.at("name"), "is required")
			}
		}
	}
	if suspend := doc.at("spec", "suspend"); suspend.isTrue() && !isQueued(doc, m.spec) {
		r.warn(suspend, "is true and no queue is named, so the run stays Queued until something resumes it; remove the field, or add the label %s", queueLabel)
	}
}

func isQueued(workload *document, spec run.Spec) bool {
	return spec.Labels[queueLabel] != "" || workload.at("metadata", "labels", queueLabel).exists()
}

func (m *Manifest) checkCompanion(doc *document, r *report) {
	r.checkName(doc, "")
	name := doc.at("metadata", "name")
	if kinds[doc.kind].shared && doc.name != "" && !name.exists() {
		r.fault(name, "is required in place of generateName, because runs share a %s by its name", doc.kind)
	}
	if slices.ContainsFunc(m.companions, func(other *document) bool { return other.kind == doc.kind && other.name == doc.name }) {
		r.fault(name, "an earlier %s has the same name; keep one, or rename it", doc.kind)
	}
	if doc.kind == kindService {
		for _, address := range fixedAddresses(doc) {
			r.warn(address, "only one Service at a time can have this, so a second run or attempt would be refused; remove it")
		}
	}
}

func (r *report) checkName(doc *document, wayOut string) {
	name := doc.at("metadata", "name")
	if doc.name != "" {
		r.checkValue(name, doc.name, validation.IsDNS1123Subdomain, wayOut)
	} else if _, isText := name.value().(string); isText || !name.exists() { // else its shape is at fault
		r.fault(name, "is required; give the %s a name%s", doc.kind, wayOut)
	}
}

// checkValue applies one of Kubernetes's rules for names.
func (r *report) checkValue(f field, value string, rule func(string) []string, wayOut string) {
	broken := rule(value)
	if len(broken) == 0 {
		return
	}
	advice := placeholderAdvice(value)
	if advice == "" {
		cause, _, _ := strings.Cut(broken[0], " (e.g.")
		advice = ": " + cause + "; change it"
	}
	r.fault(f, "%s is not a valid name%s%s", quote(value), advice, wayOut)
}

// checkNamespace finds the one namespace that the documents name.
func (m *Manifest) checkNamespace(r *report) {
	for _, doc := range slices.Concat([]*document{m.workload}, m.companions) {
		switch f := doc.at("metadata", "namespace"); {
		case f.text() == "" || f.text() == m.namespace:
		case m.namespace != "":
			r.fault(f, "is %s but another document has %s, and a run lives in one namespace; make them agree, or apply this one with kubectl", quote(f.text()), quote(m.namespace))
		default:
			m.namespace = f.text()
			if m.spec.Namespace == "" {
				r.checkValue(f, m.namespace, validation.IsDNS1123Label, ", or pass -n")
			}
		}
	}
}

func listed(documents []*document) string {
	var names []string
	for _, doc := range documents {
		names = append(names, fmt.Sprintf("%s %s", doc.kind, quote(doc.name)))
	}
	return strings.Join(names, ", ")
}
