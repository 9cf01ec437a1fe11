package manifest

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// rewriteMentions deals with old names in free text. It rewrites those that are surely host names,
// and warns of those that may be references.
func (r *rendering) rewriteMentions() {
	h := r.hosts()
	for name, value := range r.spec.Env {
		r.env[name], _ = h.rewrite(value)
	}
	for _, doc := range slices.Concat([]*document{r.workload}, r.companions) {
		doc.root().walk(func(f field) bool {
			switch text := f.text(); {
			case text == "", f.parent.key == "env" && r.env[f.parent.at("name").text()] != "": // which the run replaces
			case f.parent.key == "annotations":
				r.warnOfHosts(h, f, text)
				r.warnOfObjects(h, f)
			case doc.kind == kindSecret && f.parent.key == "stringData":
				r.warnOfHosts(h, f, text)
			case doc.kind == kindSecret && f.parent.key == "data":
				decoded, _ := base64.StdEncoding.DecodeString(text) // which Load has checked
				r.warnOfHosts(h, f, string(decoded))
			case isFreeText(f):
				rewritten, doubts := h.rewrite(text)
				f.set(rewritten)
				for _, name := range doubts {
					r.doubt(f, cmp.Or(h.services[name], h.newJob), name)
				}
				r.warnOfObjects(h, f)
			case f.parent.key == "volumeAttributes" && f.key != "secretName":
				r.warnOfObjects(h, f)
			}
			return true
		})
	}
}

func isFreeText(f field) bool {
	switch f.parent.key {
	case "command", "args", "data", "rayStartParams":
		return true
	case "env":
		return f.key == "value"
	case "httpGet", "tcpSocket":
		return f.key == "host"
	}
	return f.key == "entrypoint" || f.key == "runtimeEnvYAML"
}

func (r *rendering) hosts() hosts {
	h := hosts{newJob: r.ref.Name, services: map[string]string{}, from: r.writtenNamespace, to: r.attempt.Namespace}
	for companion, renamed := range r.renamed {
		if companion.Kind == kindService {
			h.services[companion.Name] = renamed
		}
	}
	for _, t := range r.templates {
		if hostname := t.at("spec", "hostname").text(); hostname != "" {
			h.hostnames = append(h.hostnames, hostname)
		}
	}
	spec := r.workload.at("spec")
	if r.ref.Kind != run.KindJob || !isIndexed(spec) {
		return h
	}
	h.job = r.workload.name
	if subdomain := spec.at("template", "spec", "subdomain"); subdomain.text() != "" && h.services[subdomain.text()] == "" {
		h.services[subdomain.text()] = subdomain.text()
		r.warn(subdomain, "names a Service that is not in the manifest; if that selects pods by the Job's name it will miss the renamed Job, so add it to the file, or remove this field and pass --headless-service")
	}
	return h
}

// warnOfHosts is for text that is not ours to change.
func (r *rendering) warnOfHosts(h hosts, f field, text string) {
	if rewritten, _ := h.rewrite(text); rewritten != text {
		r.warn(f, "holds a host name that changes with each attempt, and is left as written; build it in the container from $%s", run.EnvWorkload)
	}
}

// warnOfObjects finds an object's name as the whole of a value, or on a line that calls kubectl.
func (r *rendering) warnOfObjects(h hosts, f field) {
	check := func(name string, workloadToo bool) {
		for _, kind := range []string{kindConfigMap, kindSecret} {
			if renamed, ok := r.renamed[wire.Companion{Kind: kind, Name: name}]; ok {
				r.doubt(f, renamed, name)
			}
		}
		if workloadToo && name == r.workload.name {
			r.doubt(f, r.ref.Name, name)
		}
	}
	if f.index < 0 { // one word of a command is rarely a name
		check(f.text(), h.job != "" && len(h.services) > 0)
	}
	callsKubectl := f.index >= 0 && isKubectl(*f.parent.parent)
	for line := range strings.Lines(f.text()) {
		if callsKubectl || strings.Contains(line, "kubectl ") {
			for _, name := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n/=,;\"'()", r) }) {
				check(name, true)
			}
		}
	}
}

func isKubectl(container field) bool {
	command := container.at("command").list()
	return len(command) > 0 && command[0] == "kubectl"
}

// doubt warns of a name that is left as it is, although its object is renamed.
func (r *rendering) doubt(f field, renamed, name string) {
	if renamed == name { // a Service outside the manifest, which has the Job's name
		renamed = r.ref.Name
	}
	reference := "$(" + run.EnvWorkload + ")" // which Kubernetes expands in a container's fields
	if f.doc != r.workload || f.parent.key == "spec" {
		reference = "${" + run.EnvWorkload + "}"
	}
	r.warn(f, "%s is left as written; if it means the object of that name, which each attempt renames, use %s",
		quote(name), strings.Replace(renamed, r.ref.Name, reference, 1))
}
