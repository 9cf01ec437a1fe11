package cli

import (
	"slices"
	"strings"
)

// environment is the process's environment, in the form of [os.Environ].
type environment []string

// Environ returns every variable, for Temporal's configuration loader.
func (e environment) Environ() []string { return e }

// LookupEnv returns one variable. An empty one counts as unset.
func (e environment) LookupEnv(name string) (string, bool) {
	value := e.get(name)
	return value, value != ""
}

func (e environment) get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
