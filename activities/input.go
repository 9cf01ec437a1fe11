package activities

import (
	"context"
	"encoding/json"
	"errors"

	"go.temporal.io/sdk/temporal"
	strictjson "sigs.k8s.io/json"
)

// wholeInput makes a step refuse an input with a field that this worker does not know. A newer
// worker's workflow sent it, and ignoring the field would run something other than what was asked for.
// Temporal then offers the step to the workers again.
func wholeInput[In, Out any](step func(context.Context, In) (Out, error)) func(context.Context, json.RawMessage) (Out, error) {
	return func(ctx context.Context, input json.RawMessage) (Out, error) {
		var in In
		unknown, err := strictjson.UnmarshalStrict(input, &in, strictjson.DisallowUnknownFields)
		if err := errors.Join(append(unknown, err)...); err != nil {
			var none Out
			return none, temporal.NewApplicationError("this step needs a newer worker; this one says: "+err.Error(), "NeedsNewerWorker")
		}
		return step(ctx, in)
	}
}
