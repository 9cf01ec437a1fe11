package manifest

import (
	"slices"

	"github.com/runtender/runtender/internal/document"
	"github.com/runtender/runtender/internal/kind"
	"github.com/runtender/runtender/internal/kind/job"
	"github.com/runtender/runtender/run"
)

// editedHeader starts a text that is no longer the user's file.
const editedHeader = "# Written by runtender from its command line.\n"

// Overrides are the changes that the command line makes to a file. The zero value changes nothing.
type Overrides struct {
	// Workload names the workload to keep, where there are several.
	Workload string
	// These are as in [kind.Override].
	Image         string
	Command       []string
	MainContainer string
}

// Edit decodes a file and applies overrides. With none it keeps the text, and so its line numbers.
// It checks only what it must read; [Load] checks the rest.
func Edit(data []byte, source string, o Overrides) (run.Manifest, error) {
	r := document.NewReport(source)
	text, err := document.DecodeText(data, r.Source)
	changesContainer := o.Image != "" || len(o.Command) > 0
	if err != nil || o.Workload == "" && !changesContainer {
		return run.Manifest(text), err
	}
	documents := document.Read(text, r)
	if err := r.Err(); err != nil {
		return "", err
	}
	workloads := slices.DeleteFunc(slices.Clone(documents), func(doc *document.Document) bool { return !isWorkload(doc) })
	chosen := slices.DeleteFunc(slices.Clone(workloads), func(doc *document.Document) bool { return o.Workload != "" && doc.Name != o.Workload })
	switch {
	case len(chosen) == 1:
		if changesContainer {
			override := kind.Override{Image: o.Image, Command: o.Command, MainContainer: o.MainContainer}
			workloadKindOf(chosen[0]).Override(chosen[0], override, r)
		}
	case len(workloads) == 0 || o.Workload == "":
		return run.Manifest(text), nil // which Load refuses, with its other faults
	case len(chosen) == 0:
		r.FaultAt(0, "has no workload named %s; give --workload one of %s", document.Quote(o.Workload), listed(workloads))
	default:
		r.FaultAt(0, "has %d workloads named %s; rename one, or split the file", len(chosen), document.Quote(o.Workload))
	}
	if err := r.Err(); err != nil {
		return "", err
	}
	text, err = document.Write(slices.DeleteFunc(documents, func(doc *document.Document) bool { return doc != chosen[0] && isWorkload(doc) }))
	return run.Manifest(editedHeader + text), err
}

// FromImage returns a one-pod Job named after the image, which runs once.
// With no command it runs the image's own.
func FromImage(image string, command []string) run.Manifest {
	text, _ := document.Write([]*document.Document{job.FromImage(image, command)}) // which cannot fail on maps of strings
	return run.Manifest(editedHeader + text)
}
