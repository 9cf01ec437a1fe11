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
//
// The input has no type of its own because a local activity gets the workflow's very value, and an ordinary one decoded JSON.
func wholeInput[In, Out any](step func(context.Context, In) (Out, error)) func(context.Context, any) (Out, error) {
	return func(ctx context.Context, input any) (Out, error) {
		in, inline := input.(In)
		if inline {
			return step(ctx, in)
		}
		if err := decodeWhole(input, &in); err != nil {
			var none Out
			return none, temporal.NewApplicationError("this step needs a newer worker; this one says: "+err.Error(), "NeedsNewerWorker")
		}
		return step(ctx, in)
	}
}

func decodeWhole(input, into any) error {
	text, err := json.Marshal(input)
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(text, into, strictjson.DisallowUnknownFields)
	return errors.Join(append(unknown, err)...)
}
