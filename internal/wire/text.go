package wire

import (
	"slices"
	"strings"
)

const (
	maxText     = 2048
	maxWarnings = 20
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
