// Command sweep tries a manifest with several learning rates and seeds, and prints what each trial reported.
// A worker must be up, such as that of "runtender dev".
//
//	go run ./examples/sweep examples/sweep.yaml
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/starter"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: sweep MANIFEST")
	}
	if err := sweep(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func sweep(ctx context.Context, path string) error {
	manifest, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return err
	}
	options.Logger = slog.Default()
	temporal, err := client.DialContext(ctx, options)
	if err != nil {
		return err
	}
	defer temporal.Close()

	runs := starter.New(temporal, starter.Options{TaskQueue: os.Getenv("RUNTENDER_TASK_QUEUE")})
	started, err := runs.StartSweep(ctx, run.Sweep{
		Run:      run.Spec{Manifest: run.Manifest(manifest)},
		Matrix:   run.Matrix{"LR": {"0.1", "0.01"}, "SEED": {"1", "2"}},
		Parallel: new(2),
	}, starter.StartOptions{})
	if err != nil {
		return err
	}
	status, err := started.Wait(ctx)
	if err != nil {
		return err
	}
	for _, item := range status.Items {
		fmt.Printf("LR=%s SEED=%s: %s %q\n", item.Params["LR"], item.Params["SEED"], item.Phase, item.Output)
	}
	if status.Phase != run.Succeeded {
		return fmt.Errorf("%s: %s", status.Reason, status.Message)
	}
	return nil
}
