package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	apiversion "k8s.io/apimachinery/pkg/version"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

// checkup writes the findings of check to standard output, and counts those that stop runs.
type checkup struct {
	app      *app
	failures int
}

func (c *checkup) passf(format string, args ...any) {
	c.app.mark(c.app.out, green, "✓", format, args...)
}
func (c *checkup) notef(format string, args ...any) {
	c.app.mark(c.app.out, yellow, "!", format, args...)
}

func (c *checkup) failf(format string, args ...any) {
	c.failures++
	c.app.mark(c.app.out, red, "✗", format, args...)
}

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check Temporal, the workers, the cluster, permissions and the store",
		Long: `Check all that a run needs, and say how to mend each thing that is wrong.
A ✗ stops runs, and makes the exit code 4. A ! costs only a feature.

The permissions checked are those that a worker needs. They are checked for
your own credentials, or for the user named by --as.`,
		Example: `  runtender check
  runtender check --namespaces ml,batch --as system:serviceaccount:runtender:runtender`,
		Args: cobra.NoArgs,
	}
	var scope rightsScope
	cmd.Flags().StringSliceVarP(&scope.namespaces, "namespaces", "n", nil, "Kubernetes `NAMESPACES` to check (default the context's or the pod's)")
	cmd.Flags().BoolVar(&scope.all, "all-namespaces", false, "check permissions across the cluster")
	cmd.Flags().StringVar(&scope.user, "as", "", "`USER` to impersonate, such as the worker's service account")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c := &checkup{app: a}
		c.temporal(cmd.Context())
		c.cluster(cmd.Context(), scope)
		c.store(cmd.Context())
		if c.failures > 0 {
			return fmt.Errorf("%d of the checks failed", c.failures)
		}
		return nil
	}
	return cmd
}

func (c *checkup) temporal(ctx context.Context) {
	temporal, err := c.app.temporal(ctx)
	if err != nil {
		c.failf("%v", err)
		return
	}
	host, namespace := c.app.options.HostPort, c.app.options.Namespace
	describeCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	described, err := temporal.WorkflowService().DescribeNamespace(describeCtx, &workflowservice.DescribeNamespaceRequest{Namespace: namespace})
	if err != nil {
		c.failf("Temporal at %s cannot give namespace %q: %v\nset TEMPORAL_NAMESPACE, or: temporal operator namespace create --namespace %[2]s", host, namespace, err)
		return
	}
	retention := run.Duration(described.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration())
	c.passf("Temporal at %s: namespace %q retains closed runs for %s", host, namespace, retention)
	c.workers(ctx)
	c.searchAttributes(ctx, temporal, namespace)
}

func (c *checkup) workers(ctx context.Context) {
	queue := c.app.taskQueue
	deciding, err := c.app.pollers(ctx, queue, enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	awaiting, awaitErr := c.app.pollers(ctx, wire.AwaitQueue(queue), enumspb.TASK_QUEUE_TYPE_ACTIVITY)
	switch err := errors.Join(err, awaitErr); {
	case err != nil:
		c.failf("%v", err)
	case deciding == 0:
		c.failf("no worker is polling task queue %q\nstart one with runtender worker, or name another queue with --task-queue", queue)
	case awaiting == 0:
		c.failf("task queue %q is polled, but %q is not\nis its worker runtender's? If not, name another queue with --task-queue", queue, wire.AwaitQueue(queue))
	default:
		c.passf("workers polling task queue %q: %d", queue, deciding)
	}
}

func (c *checkup) searchAttributes(ctx context.Context, temporal client.Client, namespace string) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	known, err := temporal.OperatorService().ListSearchAttributes(ctx, &operatorservice.ListSearchAttributesRequest{Namespace: namespace})
	if err != nil {
		c.notef("cannot tell whether the search attributes are registered: %v", err)
		return
	}
	var missing strings.Builder
	for _, name := range wire.SearchAttributes() {
		if known.GetCustomAttributes()[name] != enumspb.INDEXED_VALUE_TYPE_KEYWORD {
			fmt.Fprintf(&missing, " --name %s --type Keyword", name)
		}
	}
	if missing.Len() > 0 {
		c.notef("search attributes are missing, so Temporal's UI cannot filter runs by name or phase\n"+
			"a worker registers them where it may; or: temporal operator search-attribute create%s", &missing)
		return
	}
	c.passf("search attributes are registered")
}

func (c *checkup) cluster(ctx context.Context, scope rightsScope) {
	switch host, release, err := c.app.reachCluster(ctx); {
	case errors.Is(err, errNoKubernetes):
		c.notef("the cluster was not checked: %v\nruns start without them; live logs, results and a worker need them", err)
	case err != nil:
		c.failf("%v", err)
	default:
		c.passf("Kubernetes %s at %s", release, host)
		c.rights(ctx, scope)
	}
}

func (c *checkup) store(ctx context.Context) {
	s, err := c.app.store()
	if s != nil {
		ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
		defer cancel()
		err = s.Check(ctx)
	}
	switch {
	case err != nil:
		c.failf("the store does not work: %v\ncheck --store or RUNTENDER_STORE, and the bucket's credentials", err)
	case s == nil:
		c.notef("no store is set, so only the last 64 KiB of a run's logs outlive its pods\nset --store or RUNTENDER_STORE, here and on the workers")
	default:
		c.passf("the store takes writes, reads and deletes")
	}
}

// reachCluster returns the API server's address and version, or says within seconds why it cannot.
func (a *app) reachCluster(ctx context.Context) (host, release string, err error) {
	config, _, err := a.kubeConfig()
	if err != nil {
		return "", "", err
	}
	clientset, err := a.kubernetes()
	if err != nil {
		return "", "", err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var info apiversion.Info
	body, err := clientset.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &info)
	}
	if err != nil {
		return "", "", withHint(fmt.Errorf("cannot reach the cluster at %s: %w", config.Host, briefly(err)),
			"check that kubectl version works, or choose another cluster with --context")
	}
	return config.Host, info.GitVersion, nil
}
