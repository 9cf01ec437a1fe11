package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/starter"
)

// The exit codes. An error that asks for no other gets exitUnable.
const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitCanceled    = 3
	exitUnable      = 4
	exitInterrupted = 130
)

// exitError ends a command that has already said why.
type exitError int

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// exitWith returns the outcome of a closed run as the command's own.
func exitWith(final run.Status) error {
	switch final.Phase {
	case run.Succeeded:
		return nil
	case run.Canceled:
		return exitError(exitCanceled)
	default:
		return exitError(exitFailed)
	}
}

type badUsageError struct{ error }

func (e badUsageError) Unwrap() error { return e.error }

// usageError marks an error as bad usage or input, with nothing started.
func usageError(err error) error { return badUsageError{err} }

// usagef is usageError for a new message.
func usagef(format string, args ...any) error { return usageError(fmt.Errorf(format, args...)) }

// withHint adds the way out to an error, on a line of its own.
func withHint(err error, hint string) error { return fmt.Errorf("%w\n%s", err, hint) }

// exit reports the error that a command returned, and returns the exit code.
func (a *app) exit(ctx context.Context, err error) int {
	if err == nil {
		return exitDone
	}
	if code, ok := errors.AsType[exitError](err); ok {
		return int(code)
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	a.failf("%v", err)
	_, usage := errors.AsType[badUsageError](err)
	_, invalid := errors.AsType[*starter.InvalidSpecError](err)
	if usage || invalid {
		return exitUsage
	}
	return exitUnable
}

// briefly strips the layers of gRPC's wording from the error of a connection.
func briefly(err error) error {
	text := err.Error()
	if strings.Contains(text, context.DeadlineExceeded.Error()) {
		return fmt.Errorf("no answer within %s", requestTimeout)
	}
	if _, cause, ok := strings.Cut(text, `desc = "`); ok {
		cause = strings.TrimPrefix(strings.TrimSuffix(cause, `"`), "transport: ")
		return errors.New(strings.TrimPrefix(cause, "Error while dialing: "))
	}
	return err
}
