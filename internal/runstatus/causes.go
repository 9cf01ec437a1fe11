package runstatus

import (
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// QueueTimeout is the cause of a run that was still waiting at its queue timeout.
func QueueTimeout(limit run.Duration, waiting string) wire.Cause {
	return wire.Cause{
		Reason:  run.ReasonQueueTimeout,
		Message: "still queued after " + limit.String() + ": " + waiting,
		Hint:    "free what it waits for, or raise --queue-timeout",
	}
}

// StartTimeout is the cause of a run that had not started by its start timeout.
func StartTimeout(limit run.Duration, waiting string) wire.Cause {
	return wire.Cause{
		Reason:  run.ReasonStartTimeout,
		Message: "not running after " + limit.String() + ": " + waiting,
		Hint:    "fix the problem shown in the message, or raise --start-timeout",
	}
}
