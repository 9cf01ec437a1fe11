// Command starter runs a manifest through runtender's Go client, and prints the end of its log.
// A worker must be up, such as that of "runtender dev".
//
//	go run ./examples/starter examples/hello.yaml
package main

import (
	"context"
	"errors"
	"flag"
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
	key := flag.String("key", "", "join the run that has this key instead of starting another")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: starter [-key KEY] MANIFEST")
	}
	if err := runManifest(context.Background(), flag.Arg(0), *key); err != nil {
		log.Fatal(err)
	}
}

func runManifest(ctx context.Context, path, key string) error {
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
	started, err := runs.Start(ctx, run.Spec{Manifest: run.Manifest(manifest)}, starter.StartOptions{Key: key})
	if conflict, ok := errors.AsType[*starter.ConflictError](err); ok {
		return fmt.Errorf("key %q belongs to %s, which ran something else", key, conflict.WorkflowID)
	}
	if err != nil {
		return err
	}

	var status run.Status
	for status, err = range started.Follow(ctx) {
		if err != nil {
			return err
		}
		log.Printf("%s: %s", status.WorkflowID, status.Phase)
	}
	if status.Phase != run.Succeeded {
		return fmt.Errorf("%s: %s", status.Reason, status.Message)
	}
	for _, tail := range status.LogTail {
		fmt.Print(tail.Text)
	}
	return nil
}
