package cli

import (
	"time"

	"github.com/spf13/pflag"
	"github.com/xhit/go-str2duration/v2"

	"github.com/runtender/runtender/run"
)

// parseDuration is [time.ParseDuration] with two more units: d for 24 hours, and w for 7 days.
func parseDuration(text string) (run.Duration, error) {
	d, err := str2duration.ParseDuration(text)
	return run.Duration(d), want(err, "a duration such as 90s, 15m, 36h or 2d")
}

// durationVar is [pflag.FlagSet.DurationVar] with [parseDuration].
func durationVar(flags *pflag.FlagSet, target *time.Duration, name string, value time.Duration, usage string) {
	*target = value
	flags.Var((*durationValue)(target), name, usage)
}

type durationValue time.Duration

func (d *durationValue) Type() string   { return "duration" }
func (d *durationValue) String() string { return time.Duration(*d).String() }

func (d *durationValue) Set(text string) error {
	parsed, err := parseDuration(text)
	*d = durationValue(parsed)
	return err
}
