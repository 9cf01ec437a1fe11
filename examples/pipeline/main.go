// Command pipeline runs a workflow of two Jobs, the second of which is given the first one's output.
// It embeds runtender's worker, so all that it needs is Temporal and a kubeconfig.
//
//	go run ./examples/pipeline -text "to be or not to be"
//
// Pass -pause 60 and press Ctrl-C to see canceling the parent tear its child down.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/signal"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	temporalworker "go.temporal.io/sdk/worker"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/worker"
)

func main() {
	in := Input{RunQueue: cmp.Or(os.Getenv("RUNTENDER_TASK_QUEUE"), run.DefaultTaskQueue)}
	flag.StringVar(&in.Text, "text", "to be or not to be", "text to count the words of")
	flag.StringVar(&in.Pause, "pause", "0", "seconds that the first step sleeps")
	flag.Parse()
	if err := serveAndRun(context.Background(), in); err != nil {
		log.Fatal(err)
	}
}

func serveAndRun(ctx context.Context, in Input) error {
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

	stop, err := embedRuntender(temporal, options.Namespace, in.RunQueue)
	if err != nil {
		return err
	}
	defer stop()

	// Your own workflows have a task queue of their own.
	queue := in.RunQueue + "-pipeline"
	own := temporalworker.New(temporal, queue, temporalworker.Options{})
	own.RegisterWorkflow(Pipeline)
	if err := own.Start(); err != nil {
		return err
	}
	defer own.Stop()

	return runPipeline(ctx, temporal, queue, in)
}

func embedRuntender(temporal client.Client, temporalNamespace, queue string) (stop func(), err error) {
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil)
	config, err := kubeconfig.ClientConfig()
	if err != nil {
		return nil, err
	}
	namespace, _, err := kubeconfig.Namespace()
	if err != nil {
		return nil, err
	}
	return worker.Start(temporal, worker.Options{
		Kubernetes: config, Namespaces: []string{namespace}, TaskQueue: queue, TemporalNamespace: temporalNamespace,
	})
}

func runPipeline(ctx context.Context, temporal client.Client, queue string, in Input) error {
	interrupted, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	pipeline, err := temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: queue}, Pipeline, in)
	if err != nil {
		return err
	}
	defer context.AfterFunc(interrupted, func() {
		if err := temporal.CancelWorkflow(ctx, pipeline.GetID(), ""); err != nil {
			log.Print(err)
		}
	})()

	var report string
	if err := pipeline.Get(ctx, &report); err != nil {
		return err
	}
	fmt.Println(report)
	return nil
}
