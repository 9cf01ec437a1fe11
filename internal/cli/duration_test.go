package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/runtender/runtender/run"
)

func TestADurationIsGosOrHasDays(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "1.5s": 1500 * time.Millisecond, "-1h30m": -90 * time.Minute, "250us": 250 * time.Microsecond,
		"2d": 48 * time.Hour, "1d12h": 36 * time.Hour, "0.5d": 12 * time.Hour,
	} {
		got, err := parseDuration(text)
		require.NoError(t, err, text)
		assert.Equal(t, run.Duration(want), got, text)
	}
	for _, text := range []string{"", "2", "d", "2 days", "999999d"} {
		_, err := parseDuration(text)
		require.ErrorContains(t, err, "want a duration", text)
	}
}

func TestEveryDurationFlagTakesDays(t *testing.T) {
	var tried int
	for _, cmd := range newApp(nil, nil, nil, nil).rootCommand().Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if placeholder, _ := pflag.UnquoteUsage(flag); strings.EqualFold(placeholder, "duration") {
				assert.NoError(t, flag.Value.Set("2d"), "%s --%s", cmd.Name(), flag.Name)
				tried++
			}
		})
	}
	assert.NotZero(t, tried)
}
