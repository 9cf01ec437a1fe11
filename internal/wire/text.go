package wire

import (
	"slices"
	"strings"

	"github.com/runtender/runtender/run"
)

const (
	maxText     = 2048
	maxWarnings = 20
	maxTails    = 64 << 10
)

// Clip bounds a message that may quote a container or the cluster, so that histories stay small.
func Clip(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

// Warn returns warnings and more in a new list: each once, clipped, and no more than 20.
func Warn(warnings []string, more ...string) []string {
	var all []string
	for _, warning := range slices.Concat(warnings, more) {
		if warning = Clip(warning); len(all) < maxWarnings && !slices.Contains(all, warning) {
			all = append(all, warning)
		}
	}
	return all
}

// MergeTails adds to newer the older tails of other containers, as far as they fit in 64 KiB.
func MergeTails(newer, older []run.LogTail) []run.LogTail {
	var merged []run.LogTail
	room := maxTails
	for _, tail := range slices.Concat(newer, older) {
		if room == 0 || slices.ContainsFunc(merged, func(t run.LogTail) bool { return t.Pod == tail.Pod && t.Container == tail.Container }) {
			continue
		}
		if over := len(tail.Text) - room; over > 0 {
			tail.Text, tail.Truncated, room = strings.ToValidUTF8(tail.Text[over:], ""), true, 0
		} else {
			room -= len(tail.Text)
		}
		merged = append(merged, tail)
	}
	return merged
}
