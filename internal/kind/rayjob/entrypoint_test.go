package rayjob

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAWordIsPreparedForTheWayThatRayJoinsThem(t *testing.T) {
	for word, want := range map[string]string{
		`train.py`:         `train.py`,
		``:                 ``,
		`a;b`:              `'a;b'`,
		`{"a":1}`:          `'{'"'a'"':1}'`,
		`a $$ b`:           `a \$\$ b`,
		`a\b "c\" d\`:      `a\\b "c\" d\`,
		"a \x60b\x60":      "a \\\x60b\\\x60",
		`$(RUN_ID) $(pwd)`: `$(RUN_ID) \$(pwd)`,
	} {
		assert.Equal(t, want, forRaySubmit(word), word)
	}
}
