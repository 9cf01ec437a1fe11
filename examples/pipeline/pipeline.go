package main

import (
	"go.temporal.io/sdk/workflow"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/workflows"
)

// step is a Job that runs $SCRIPT. What a container writes to /dev/termination-log is its run's output.
const step = `
apiVersion: batch/v1
kind: Job
metadata:
  name: step
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: busybox:1.36
          command: [sh, -c, 'eval "$SCRIPT" > /dev/termination-log']
`

// Input is what the pipeline is given.
type Input struct {
	// Text is the text to count the words of.
	Text string
	// Pause is how many seconds the first step sleeps.
	Pause string
	// RunQueue is the task queue of runtender's worker.
	RunQueue string
}

// Pipeline counts words in one Job, and reports the count in a second. If it is canceled, so is
// the step under way, whose pods are gone by the time the pipeline closes.
func Pipeline(ctx workflow.Context, in Input) (string, error) {
	options := workflows.Options{TaskQueue: in.RunQueue}

	counted, err := workflows.Execute(ctx, run.Spec{
		Manifest:   step,
		Name:       "count",
		LiteralEnv: map[string]string{"TEXT": in.Text, "PAUSE": in.Pause, "SCRIPT": `sleep "$PAUSE"; echo "$TEXT" | wc -w`},
	}, options)
	if err != nil {
		return "", err
	}

	reported, err := workflows.Execute(ctx, run.Spec{
		Manifest:   step,
		Name:       "report",
		LiteralEnv: map[string]string{"WORDS": counted.Output, "SCRIPT": `printf 'the text has %d words' $WORDS`},
	}, options)
	return reported.Output, err
}
