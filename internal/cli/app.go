// Package cli is the runtender command line, one file per command.
//
// A command is a method of app that returns a [cobra.Command]. It writes data to app.out and
// progress through the marks in terminal.go, and returns an error instead of exiting.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/spf13/pflag"
	"go.temporal.io/sdk/client"
	"k8s.io/client-go/kubernetes"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // As kubectl does.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/runtender/runtender/internal/store"
	"github.com/runtender/runtender/run"
)

// requestTimeout bounds a request that a healthy server answers at once.
const requestTimeout = 5 * time.Second

// errNoKubernetes means that there is neither a kubeconfig nor a pod's service account.
var errNoKubernetes = errors.New("no Kubernetes credentials: set KUBECONFIG or pass --kubeconfig")

// app is what the commands share: streams, flags, and connections that open on first use.
type app struct {
	in       io.Reader
	out, err io.Writer
	env      environment

	taskQueue, storeURL                                 string
	temporalAddress, temporalNamespace, temporalProfile string
	kubeconfig, kubeContext                             string

	printing sync.Mutex // Keeps the lines of progress whole.

	mu       sync.Mutex // Guards what follows.
	dialed   client.Client
	options  client.Options
	opened   *store.Store
	cleanups []func()
}

func (a *app) addSharedFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.taskQueue, "task-queue", "", `task queue of the workers (default $RUNTENDER_TASK_QUEUE, else "runtender")`)
	flags.StringVar(&a.storeURL, "store", "", "`URL` of the bucket for logs and records: file://, s3://, gs:// or azblob:// (default $RUNTENDER_STORE)")
	flags.StringVar(&a.temporalAddress, "temporal-address", "", "`HOST:PORT` of Temporal (default $TEMPORAL_ADDRESS, else the profile's, else localhost:7233)")
	flags.StringVar(&a.temporalNamespace, "temporal-namespace", "", `Temporal namespace (default $TEMPORAL_NAMESPACE, else the profile's, else "default")`)
	flags.StringVar(&a.temporalProfile, "temporal-profile", "", "profile of the Temporal CLI's configuration file (default $TEMPORAL_PROFILE)")
	flags.StringVar(&a.kubeconfig, "kubeconfig", "", "`FILE` of Kubernetes credentials (default as for kubectl)")
	flags.StringVar(&a.kubeContext, "context", "", "kubeconfig context (default the current one)")
}

// applyEnvironment fills in the shared flags that were not given.
func (a *app) applyEnvironment() {
	a.taskQueue = cmp.Or(a.taskQueue, a.env.get("RUNTENDER_TASK_QUEUE"), run.DefaultTaskQueue)
	a.storeURL = cmp.Or(a.storeURL, a.env.get("RUNTENDER_STORE"))
}

// close releases whatever the accessors opened.
func (a *app) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, cleanup := range slices.Backward(a.cleanups) {
		cleanup()
	}
}

// kubeConfig returns the Kubernetes credentials, found as kubectl finds them, and the namespace
// of their context or pod. It makes no request. With none, the error is errNoKubernetes.
func (a *app) kubeConfig() (config *rest.Config, namespace string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.WarnIfAllMissing, rules.MigrationRules = a.kubeconfig, false, nil
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: a.kubeContext})
	if config, err = loader.ClientConfig(); err == nil {
		namespace, _, err = loader.Namespace()
	}
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errNoKubernetes
	}
	if err != nil {
		return nil, "", fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent = "runtender/" + currentVersion()
	config.QPS = -1 // The API server's own priority and fairness does this better.
	return config, namespace, nil
}

// kubernetes returns a typed client for the cluster of kubeConfig. It makes no request.
func (a *app) kubernetes() (kubernetes.Interface, error) {
	config, _, err := a.kubeConfig()
	if err != nil {
		return nil, err
	}
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return clientset, nil
}

// store opens the store, which the app closes. It returns nil, and no error, if there is none.
func (a *app) store() (*store.Store, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.storeURL == "" {
		a.storeURL = a.storeOfDev()
	}
	if a.opened != nil || a.storeURL == "" {
		return a.opened, nil
	}
	opened, err := store.Open(a.storeURL)
	if err != nil {
		return nil, usageError(fmt.Errorf("--store: %w", err))
	}
	a.opened, a.cleanups = opened, append(a.cleanups, func() { _ = opened.Close() })
	return opened, nil
}
