package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A report is bounded, because it ends up in a terminal and in a workflow's history.
const (
	maxFindings   = 20
	maxPlaceRunes = 200
)

// A report collects what is wrong with a manifest, so that one pass can tell all of it.
// No finding may quote a value of a Secret.
type report struct {
	source string
	// edited is true when the text is no longer the user's file, whose line numbers would mislead.
	edited   bool
	faults   findings
	warnings findings
}

func newReport(source string) *report {
	if source == "" {
		source = "manifest"
	}
	return &report{source: source}
}

// faultAt records a fault in the text. Line 0 is the file as a whole.
func (r *report) faultAt(line int, format string, args ...any) {
	place := r.source
	if line > 0 && !r.edited {
		place = fmt.Sprintf("%s:%d", place, line)
	}
	r.faults.add(place + ": " + fmt.Sprintf(format, args...))
}

// fault records a fault in a field.
func (r *report) fault(f field, format string, args ...any) {
	if r.faults.full() {
		r.faults.omitted++ // without looking for its line
		return
	}
	place := f.doc.String()
	if !r.edited {
		place = strings.TrimSuffix(fmt.Sprintf("document %d (%s)", f.doc.number, place), " ()")
	}
	r.faultAt(f.line(), "%s: %s", locate(place, f.path), fmt.Sprintf(format, args...))
}

// warn records a warning. It leaves out the file and the line, so that it reads the same whether
// the command line or the worker found it.
func (r *report) warn(f field, format string, args ...any) {
	r.warnings.add(locate(f.doc.String(), f.path) + ": " + fmt.Sprintf(format, args...))
}

func (r *report) err() error {
	if len(r.faults.kept) == 0 {
		return nil
	}
	return errors.New(strings.Join(r.faults.list(), "\n"))
}

// locate joins a document and a path, both of the user's making, into one short printable line.
func locate(document, path string) string {
	place := strings.TrimSuffix(document+": "+path, ": ")
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, fmt.Sprintf("%.*s", maxPlaceRunes, place))
}

type findings struct {
	kept    []string
	omitted int
}

func (f *findings) full() bool { return len(f.kept) == maxFindings }

func (f *findings) add(finding string) {
	switch {
	case slices.Contains(f.kept, finding):
	case f.full():
		f.omitted++
	default:
		f.kept = append(f.kept, finding)
	}
}

func (f *findings) list() []string {
	list := slices.Clone(f.kept)
	if f.omitted > 0 {
		list = append(list, fmt.Sprintf("and %d more", f.omitted))
	}
	return list
}
