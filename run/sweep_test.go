package run_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/runtender/runtender/run"
)

func parseSweep(fields string) (run.Sweep, error) {
	return run.ParseSweep([]byte(`{"run": {"manifest": "x"}, ` + fields + `}`))
}

func TestASweepsItemsAreItsCombinationsAndThenItsList(t *testing.T) {
	sweep, err := parseSweep(`"matrix": {"SEED": [1, "007"], "LR": [1e-3, 0.10]}, "items": [{"FAST": true}]`)
	require.NoError(t, err)

	var items []run.Params
	for _, index := range sweep.Indexes() {
		items = append(items, sweep.Params(index))
	}

	assert.Equal(t, []run.Params{
		{"LR": "1e-3", "SEED": "1"}, {"LR": "1e-3", "SEED": "007"}, {"LR": "0.10", "SEED": "1"}, {"LR": "0.10", "SEED": "007"}, {"FAST": "true"},
	}, items)
}

func TestParseSweepRefuses(t *testing.T) {
	values := "[" + strings.Repeat("1, ", 9999) + "1]"
	for name, c := range map[string]struct{ fields, want string }{
		"no items":                 {`"parallel": 1`, "the sweep has no items"},
		"a name with no values":    {`"matrix": {"A": [1], "B": []}`, `"B" has no values`},
		"a product past any int64": {`"matrix": {"A": ` + values + `, "B": ` + values + `, "C": ` + values + `, "D": ` + values + `, "E": ` + values + `}`, "limit of 10000 items"},
		"one item too many":        {`"matrix": {"A": ` + values + `}, "items": [{"A": 2}]`, "limit of 10000 items"},
		"a value that is a list":   {`"items": [{"A": [1]}]`, "want a string, a number or a boolean"},
		"a name twice":             {`"items": [{"A": 1, "A": 2}]`, `duplicate field "A"`},
		"a name of runtender's":    {`"items": [{"A": 1}, {"RUNTENDER_ITEM": 1}]`, "items[1]: RUNTENDER_ITEM is set by runtender"},
		"a zero byte":              {`"matrix": {"A": ["a", "\u0000"]}`, "zero byte"},
		"an item that is not":      {`"matrix": {"A": [1]}, "only": [1]`, "only: want numbers from 0 to 0"},
		"a negative bound":         {`"matrix": {"A": [1]}, "parallel": -1`, "parallel: is outside"},
		"an unknown field":         {`"matrix": {"A": [1]}, "threads": 1`, `unknown field "threads"`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := parseSweep(c.fields)
			assert.ErrorContains(t, err, c.want)
		})
	}

	_, err := run.ParseSweep([]byte(`{"run": {"manifest": "x", "concurrency": {"limit": 2}}, "items": [{"A": 1}]}`))
	assert.ErrorContains(t, err, "run.concurrency.name: is required")
}
