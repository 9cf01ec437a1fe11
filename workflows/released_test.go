package workflows

import (
	"testing"

	"github.com/runtender/runtender/test/released"
)

func TestTheStateThatTheReleaseCarriesOverStillOpens(t *testing.T) {
	released.KeepsPayload[state](t, "payloads/carried-state.jsonl")
}
