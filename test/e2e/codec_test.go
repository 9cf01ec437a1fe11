//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

// scrambler is a codec that leaves no byte as it was.
type scrambler struct{}

const scrambled = "binary/scrambled"

func flip(data []byte) []byte {
	flipped := make([]byte, len(data))
	for i, b := range data {
		flipped[i] = ^b
	}
	return flipped
}

func (scrambler) Encode(payloads []*commonpb.Payload) (encoded []*commonpb.Payload, _ error) {
	for _, payload := range payloads {
		data, err := proto.Marshal(payload)
		if err != nil {
			return nil, err
		}
		encoded = append(encoded, &commonpb.Payload{Metadata: map[string][]byte{converter.MetadataEncoding: []byte(scrambled)}, Data: flip(data)})
	}
	return encoded, nil
}

func (scrambler) Decode(payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
	decoded := slices.Clone(payloads)
	for i, payload := range payloads {
		if string(payload.GetMetadata()[converter.MetadataEncoding]) == scrambled {
			decoded[i] = &commonpb.Payload{}
			if err := proto.Unmarshal(flip(payload.GetData()), decoded[i]); err != nil {
				return nil, err
			}
		}
	}
	return decoded, nil
}

// codecServer answers 503 for as many requests as refusals says.
type codecServer struct{ refusals atomic.Int64 }

func (s *codecServer) serve(t *testing.T, e *harness.Env) *harness.Env {
	handler := converter.NewPayloadCodecHTTPHandler(scrambler{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.refusals.Add(-1) >= 0 {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return e.With("TEMPORAL_CODEC_ENDPOINT=" + server.URL)
}

// outage refuses the next requests, and returns when they have all come.
func (s *codecServer) outage(e *harness.Env, during func()) {
	s.refusals.Store(8)
	during()
	e.Eventually("the codec's outage to pass", func() error {
		if left := s.refusals.Load(); left > 0 {
			return fmt.Errorf("%d more refusals", left)
		}
		return nil
	})
}

func TestOutageOfTheCodecOnlyDelaysARun(t *testing.T) {
	t.Parallel()
	var codec codecServer
	e := codec.serve(t, harness.New(t))
	r := e.Submit(harness.Job("healthy").Held(harness.Hold, "echo done").YAML())

	var w *harness.Worker
	codec.outage(e, func() { w = e.StartWorker(quickReaper...) }) // it meets the input
	r.AwaitPod(corev1.PodRunning)
	codec.outage(e, func() {}) // the reaper
	codec.outage(e, r.Release)

	status := e.CLI("wait", r.WorkflowID, "-o", "json").OK().Status()
	assert.Equal(t, "done\n", status.LogTail[0].Text)
	assert.False(t, w.Exited())
	assert.Len(t, e.Created("jobs"), 1)
}

func TestAResetFreesARunFromASignalThatTheCodecCannotDecode(t *testing.T) {
	t.Parallel()
	plain := harness.New(t)
	e := new(codecServer).serve(t, plain)
	w := e.StartWorker()
	r := e.Submit(harness.Job("healthy").Held(harness.Hold, "echo done").YAML())
	r.AwaitPod(corev1.PodRunning)
	garbled := converter.NewRawValue(&commonpb.Payload{Metadata: map[string][]byte{converter.MetadataEncoding: []byte(scrambled)}, Data: []byte{0}})
	require.NoError(t, e.Temporal.SignalWorkflow(t.Context(), r.WorkflowID, "", run.SignalCancel, garbled))
	e.Eventually("the worker to wait for the codec", func() error {
		if !strings.Contains(w.Stderr(), "waiting for the payload codec") {
			return errors.New("its log does not say so")
		}
		return nil
	})

	plain.TemporalCLI("workflow", "reset", "-w", r.WorkflowID, "--type=FirstWorkflowTask", "--reapply-exclude=Signal", "--reason=a garbled signal")
	r.Release()

	status := e.CLI("wait", r.WorkflowID, "-o", "json").OK().Status()
	assert.Equal(t, "done\n", status.LogTail[0].Text)
	assert.Len(t, e.Created("jobs"), 1)
}

func TestACodecLeavesNothingOfAFailedRunReadable(t *testing.T) {
	t.Parallel()
	e := new(codecServer).serve(t, harness.New(t))
	e.StartWorker()
	r := e.Submit(harness.Job("private").Script("echo secret-log $KEY", "echo secret-message >/dev/termination-log", "exit 3").YAML(), "--env=KEY=secret-env")

	status := e.CLI("wait", r.WorkflowID, "-o", "json").Exits(1).Status()

	require.Equal(t, "secret-log secret-env\n", status.LogTail[0].Text)
	assert.Equal(t, enumspb.WORKFLOW_EXECUTION_STATUS_FAILED, r.Describe().GetStatus())
	for _, stored := range []proto.Message{r.History(), r.Describe()} {
		data, err := proto.Marshal(stored)
		require.NoError(t, err)
		for _, text := range []string{"secret-", "exited with", "batch/v1", status.LogTail[0].Pod} {
			assert.False(t, bytes.Contains(data, []byte(text)), "%q is readable", text)
		}
	}
}

func TestWithoutTheWorkersCodecNoOutcomeIsGuessed(t *testing.T) {
	t.Parallel()
	plain := harness.New(t)
	e := new(codecServer).serve(t, plain)
	e.StartWorker()
	r := e.Submit(harness.Job("fine").YAML())
	require.Equal(t, run.Succeeded, e.CLI("wait", r.WorkflowID, "-o", "json").OK().Status().Phase)
	e.Eventually("the run to be listed", func() error {
		if listed := e.CLI("list").Stdout; !strings.Contains(listed, "Succeeded") {
			return fmt.Errorf("the list is %q", listed)
		}
		return nil
	})

	for _, args := range [][]string{{"wait", r.WorkflowID}, {"status", r.WorkflowID}, {"list"}} {
		result := plain.CLI(args...).Exits(4)
		assert.Contains(t, result.Stderr, "encoded payload")
		assert.Empty(t, result.Stdout)
	}
}
