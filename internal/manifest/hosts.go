package manifest

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/runtender/runtender/internal/kind"
)

// Pieces of the patterns that find host names in scripts and configuration.
const (
	// variable is $I, $((I+1)), $(I), ${I}, {i}, {{ i }}, {0..3}, `cmd` or %d, in quotes or not.
	variable = `["']?(?:\$\w+|\$\(\(.{1,60}?\)\)|\$\([^()\n]{1,60}\)|\$?\{\{?[^{}\n]{0,60}\}\}?|` + "`[^`\n]{1,60}`" + `|%[dsv])["']?`
	// podIndex may also be a range in Slurm's manner, as in node-[0-3].
	podIndex = `(?:\d+|\[[\d,-]+\]|` + variable + `)`
)

var (
	// word is where a name can stand. The escape is that of printf "a\nhost".
	word = regexp.MustCompile(`(?:\\[nt])?(\w[\w-]*)`)

	// indexPatterns holds the patterns for host names by their number of indexes.
	// They take long enough to compile that a command which reads no manifest would notice.
	indexPatterns = sync.OnceValue(func() []indexPattern {
		return []indexPattern{newIndexPattern(0), newIndexPattern(1), newIndexPattern(2)}
	})

	// What comes before a Service's name in a pod's host name, for certain and perhaps.
	variablePod = regexp.MustCompile(`(?:` + variable + `-` + podIndex + `|\$[{(]?(?i:hostname)[})]?"?)\.$`)
	perhapsPod  = regexp.MustCompile(variable + `\.$`)

	// What shows that a Service's name alone is a host. A bucket's URL and an image's tag do not.
	scheme = regexp.MustCompile(`\b(?:https?|wss?|tcp|udp|grpcs?|ray|redis|postgres(?:ql)?|mysql|mongodb|amqp|nats|spark)://(?:[^\s/@]*@)?$|/dev/(?:tcp|udp)/$`)
	port   = regexp.MustCompile(`^:(?:80|443|\d{4,5})(?:$|[^\w.-])`)

	domain = regexp.MustCompile(`^\.([\w-]+)(\.svc\b)?`)
)

// An indexPattern matches the indexes in a pod's host name.
type indexPattern struct {
	// thenService and perhaps match the start of what follows the workload's name and the group: for certain, and perhaps.
	thenService, perhaps *regexp.Regexp
	// atEnd matches the end of what comes before the Service's name.
	atEnd *regexp.Regexp
	// alone matches the indexes of a name that needs no Service's after it.
	alone *regexp.Regexp
}

func newIndexPattern(count int) indexPattern {
	indexes := strings.Repeat(`-`+podIndex, count)
	return indexPattern{
		thenService: regexp.MustCompile(`^(` + indexes + `\.)([\w-]+)`),
		perhaps:     regexp.MustCompile(`^(?:(?:-` + podIndex + `){0,` + strconv.Itoa(max(count-1, 0)) + `}-["']|` + indexes + `(?:$|[^\w.-]|\.` + variable + `))`),
		alone:       regexp.MustCompile(`^(` + indexes + `)(?:$|[^\w-])`),
		atEnd:       regexp.MustCompile(indexes + `\.$`),
	}
}

// nearby is how much text around a name can tell what it is. It keeps rewriting linear.
const nearby = 200

// hosts rewrites the host names that renaming changes.
type hosts struct {
	workload, newWorkload string
	// forms are those of the pods' host names.
	forms []kind.Host
	// hostnames are those that the manifest gives its pods, and do not change.
	hostnames []string
	// services holds the new name of each Service. One that is not in the manifest keeps its own.
	services map[string]string
	// from is the namespace that the text was written for, and to is the run's. Either may be empty.
	from, to string
}

// A match is what to do at one word: replace so many bytes, or doubt a name, or neither.
type match struct {
	length      int
	replacement string
	doubt       string
}

// rewrite returns a text with its host names renamed, and the old names that it left because it
// could not tell whether they are hosts.
func (h hosts) rewrite(text string) (rewritten string, doubts []string) {
	if !h.podsHaveNames() && len(h.services) == 0 {
		return text, nil
	}
	var out strings.Builder
	done, doubted := 0, map[string]bool{}
	for _, bounds := range word.FindAllStringSubmatchIndex(text, -1) {
		start, end := bounds[2], bounds[3]
		if start < done {
			continue
		}
		before, rest := text[max(start-nearby, 0):start], text[start:min(end+nearby, len(text))]
		m := h.pod(before, rest)
		if m == (match{}) {
			m = h.service(before, text[start:end], rest[end-start:])
		}
		if m.length > 0 {
			out.WriteString(text[done:start] + m.replacement)
			done = start + m.length
		} else if m.doubt != "" {
			doubted[m.doubt] = true
		}
	}
	return out.String() + text[done:], slices.Sorted(maps.Keys(doubted))
}

func (h hosts) podsHaveNames() bool { return h.workload != "" && len(h.forms) > 0 }

// pod matches <workload>[-<group>]-<indexes>.<service> at the start of a text.
func (h hosts) pod(before, text string) match {
	afterName, ok := strings.CutPrefix(text, h.workload)
	if !ok || !h.podsHaveNames() || strings.HasSuffix(before, ".") || inPath(before) {
		return match{}
	}
	var doubtful match
	for _, form := range h.forms {
		group := strings.TrimSuffix("-"+form.Group, "-")
		rest, ok := strings.CutPrefix(afterName, group)
		if !ok {
			continue
		}
		pattern := indexPatterns()[form.Indexes]
		parts := pattern.thenService.FindStringSubmatch(rest)
		if parts == nil || h.services[parts[2]] == "" {
			if alone := pattern.alone.FindStringSubmatch(rest); alone != nil && form.Bare {
				return h.barePod(group+alone[1], rest[len(alone[1]):])
			}
			if pattern.perhaps.MatchString(rest) {
				doubtful = match{doubt: h.workload}
			}
			continue
		}
		old, renamed, ours := h.namespace(rest[len(parts[0]):])
		if !ours {
			return match{doubt: h.workload}
		}
		return match{length: len(h.workload + group + parts[0] + old), replacement: h.newWorkload + group + parts[1] + h.services[parts[2]] + renamed}
	}
	return doubtful
}

// barePod matches a pod's name that resolves by itself, given what follows the workload's name in it and what follows that.
func (h hosts) barePod(suffix, after string) match {
	old, renamed, ours := h.namespace(after)
	if !ours {
		return match{doubt: h.workload}
	}
	return match{length: len(h.workload + suffix + old), replacement: h.newWorkload + suffix + renamed}
}

// endsInGroupAndIndexes finds the host name of one of our pods in which a variable stands for the workload's name.
func (h hosts) endsInGroupAndIndexes(before string) bool {
	return slices.ContainsFunc(h.forms, func(form kind.Host) bool {
		if form.Group == "" {
			return false
		}
		indexes := indexPatterns()[form.Indexes].atEnd.FindStringIndex(before)
		if indexes == nil {
			return false
		}
		name, ok := strings.CutSuffix(before[:indexes[0]], "-"+form.Group)
		return ok && perhapsPod.MatchString(name+".")
	})
}

// service matches a Service's name where the text around it shows that it is a host.
func (h hosts) service(before, name, after string) match {
	if renamed := h.services[name]; renamed == "" || renamed == name || inPath(before) {
		return match{}
	}
	old, renamed, ours := h.namespace(after)
	host := match{length: len(name + old), replacement: h.services[name] + renamed}
	switch {
	case !ours, strings.HasSuffix(before, "$"), strings.HasSuffix(before, "${"): // or a variable
		return match{}
	case strings.HasSuffix(old, ".svc"), slices.ContainsFunc(h.hostnames, func(pod string) bool { return strings.HasSuffix(before, pod+".") }):
		return host
	case strings.HasSuffix(before, "."):
		if h.endsInGroupAndIndexes(before) {
			return host
		}
		if pod := variablePod.FindStringIndex(before); pod != nil && !inPath(before[:pod[0]]) {
			return host
		}
		if !perhapsPod.MatchString(before) { // an extension or an attribute
			return match{}
		}
	case scheme.MatchString(before), port.MatchString(after[len(old):]):
		return host
	case strings.HasSuffix(before, "--"), strings.HasPrefix(after, "/"): // a flag or a folder
		return match{}
	}
	return match{doubt: name}
}

// namespace reads the .<namespace>[.svc] that may follow a Service's name, and says what is to take
// its place. It is not ours if it is another namespace, or the extension of a file.
func (h hosts) namespace(after string) (old, renamed string, ours bool) {
	parts := domain.FindStringSubmatch(after)
	if parts == nil {
		return "", "", true
	}
	old, namespace, svc := parts[0], parts[1], parts[2]
	if namespace == h.from && h.to != "" {
		return old, "." + h.to + svc, true
	}
	unknown := h.from == "" && h.to == ""
	return old, old, namespace == h.from || namespace == h.to || unknown && (svc != "" || namespace == "default")
}

// inPath reports whether what follows is part of a path or of an image's name.
func inPath(before string) bool { return strings.HasSuffix(before, "/") && !scheme.MatchString(before) }
