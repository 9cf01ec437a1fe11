package manifest

import (
	"cmp"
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

func newReport(source string) *report { return &report{source: cmp.Or(source, "manifest")} }

// faultAt records a fault in the text. Line 0 is the file as a whole.
func (r *report) faultAt(line int, format string, args ...any) {
	r.faults.add(func() finding { return finding{line, fmt.Sprintf(format, args...)} })
}

// fault records a fault in a field.
func (r *report) fault(f field, format string, args ...any) {
	r.faults.add(func() finding {
		document := f.doc.String()
		if !r.edited {
			document = strings.TrimSuffix(fmt.Sprintf("document %d (%s)", f.doc.number, document), " ()")
		}
		return finding{f.line(), place(document, f) + fmt.Sprintf(format, args...)}
	})
}

// warn records a warning. It leaves out the file and the line, so that it reads the same whether
// the command line or the worker found it.
func (r *report) warn(f field, format string, args ...any) {
	r.warnings.add(func() finding { return finding{text: place(f.doc.String(), f) + fmt.Sprintf(format, args...)} })
}

// err has one line for each fault, in the order of the file.
func (r *report) err() error {
	if len(r.faults.kept) == 0 {
		return nil
	}
	faults := r.faults.clone()
	slices.SortStableFunc(faults.kept, func(a, b finding) int { return cmp.Compare(a.line, b.line) })
	for i, fault := range faults.kept {
		file := r.source
		if fault.line > 0 && !r.edited {
			file = fmt.Sprintf("%s:%d", file, fault.line)
		}
		faults.kept[i].text = file + ": " + fault.text
	}
	return errors.New(strings.Join(faults.list(), "\n"))
}

// place names a field, in words of the user's making, as the short and printable start of a line.
func place(document string, f field) string {
	text := fmt.Sprintf("%.*s", maxPlaceRunes, strings.TrimSuffix(document+": "+f.path(), ": "))
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text) + ": "
}

type finding struct {
	line int
	text string
}

type findings struct {
	kept    []finding
	omitted int
}

// add only counts a finding once there are enough, which spares the work of describing it.
func (f *findings) add(describe func() finding) {
	if len(f.kept) == maxFindings {
		f.omitted++
	} else if next := describe(); !slices.Contains(f.kept, next) {
		f.kept = append(f.kept, next)
	}
}

func (f *findings) clone() findings { return findings{slices.Clone(f.kept), f.omitted} }

func (f *findings) list() []string {
	var list []string
	for _, kept := range f.kept {
		list = append(list, kept.text)
	}
	if f.omitted > 0 {
		list = append(list, fmt.Sprintf("and %d more", f.omitted))
	}
	return list
}
