//go:build e2e

package harness

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Patience is the ceiling on every wait. Only a failing test reaches it.
const Patience = 4 * time.Minute

// Env is one test's own Kubernetes namespace, task queue and service account.
type Env struct {
	Namespace string
	Queue     string
	// Config, Kube and Dynamic act as the cluster's administrator.
	Config   *rest.Config
	Kube     kubernetes.Interface
	Dynamic  dynamic.Interface
	Temporal client.Client
	// Kubeconfig is the administrator's, and WorkerKubeconfig the service account's.
	// Both are paths, and both default to Namespace.
	Kubeconfig, WorkerKubeconfig string
	// Vars are the whole environment of every command and worker, as NAME=VALUE. The last of a name wins.
	Vars []string

	t testing.TB
	// binary is the runtender of its commands and workers.
	binary string
}

// New makes an Env that lasts as long as the test. Its service account has the given rights,
// or with none given, all that a worker can use.
func New(t testing.TB, rights ...Rights) *Env {
	t.Helper()
	name := "e2e-" + strings.ToLower(rand.Text()[:8])
	e := &Env{
		Namespace: name, Queue: name, Temporal: temporal, t: t, binary: Binary, Config: rest.CopyConfig(adminConfig),
		Kube: kubernetes.NewForConfigOrDie(adminConfig), Dynamic: dynamic.NewForConfigOrDie(adminConfig),
	}
	_, err := e.Kube.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	require.NoError(t, err)
	t.Cleanup(e.remove)

	e.Kubeconfig = e.kubeconfig("")
	e.WorkerKubeconfig = e.kubeconfig(e.createAccount())
	e.Vars = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "USER=tester",
		"KUBECONFIG=" + e.Kubeconfig, "KUBECACHEDIR=" + filepath.Join(scratch, "kube"),
		"TEMPORAL_ADDRESS=" + TemporalAddress, "RUNTENDER_TASK_QUEUE=" + e.Queue,
		"AWS_EC2_METADATA_DISABLED=true",
	}
	if len(rights) == 0 {
		rights = allRights()
	}
	e.Grant(rights...)
	e.Eventually("the default service account", func() error {
		_, err := e.Kube.CoreV1().ServiceAccounts(name).Get(t.Context(), "default", metav1.GetOptions{})
		return err
	})
	return e
}

// For returns the same Env for use in a subtest, so that subtests can share a namespace and a worker.
func (e *Env) For(t testing.TB) *Env {
	shared := e.With()
	shared.t = t
	return shared
}

// With returns the same Env with more variables, as NAME=VALUE, for its commands and workers.
func (e *Env) With(vars ...string) *Env {
	changed := *e
	changed.Vars = append(append([]string(nil), e.Vars...), vars...)
	return &changed
}

// Eventually waits until check returns nil, and shows its last error if it never does.
func (e *Env) Eventually(what string, check func() error) {
	e.t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 400*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			e.t.Fatalf("waited %s for %s: %v", Patience, what, err)
		}
		time.Sleep(pause)
	}
}

// File writes a file in a temporary folder and returns its path.
func (e *Env) File(name, content string) string {
	e.t.Helper()
	path := filepath.Join(e.t.TempDir(), name)
	require.NoError(e.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Example returns the text of a file in examples/.
func (e *Env) Example(name string) string {
	e.t.Helper()
	text, err := os.ReadFile(filepath.Join(Root, "examples", name))
	require.NoError(e.t, err)
	return string(text)
}

// kubeconfig writes the sandbox's kubeconfig with this namespace and, if one is given, another token.
func (e *Env) kubeconfig(token string) string {
	config, err := clientcmd.LoadFromFile(adminKubeconfig)
	require.NoError(e.t, err)
	require.NoError(e.t, clientcmd.ResolveLocalPaths(config))
	current := config.Contexts[config.CurrentContext]
	current.Namespace = e.Namespace
	if token != "" {
		config.AuthInfos = map[string]*clientcmdapi.AuthInfo{current.AuthInfo: {Token: token}}
	}
	text, err := clientcmd.Write(*config)
	require.NoError(e.t, err)
	return e.File("kubeconfig", string(text))
}

// remove runs after the test's processes have ended.
func (e *Env) remove() {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if e.t.Failed() {
		e.t.Logf("the namespace held:\n%s", e.snapshot(ctx))
	}
	open, err := temporal.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{
		Query: fmt.Sprintf("TaskQueue STARTS_WITH %q AND ExecutionStatus = 'Running'", e.Queue),
	})
	assert.NoError(e.t, err)
	for _, info := range open.GetExecutions() {
		// The list lags, so some of these have closed.
		_ = temporal.TerminateWorkflow(ctx, info.GetExecution().GetWorkflowId(), "", "the test is over")
	}
	if err := e.Kube.CoreV1().Namespaces().Delete(ctx, e.Namespace, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		assert.NoError(e.t, err)
	}
}

func (e *Env) snapshot(ctx context.Context) string {
	out, _ := exec.CommandContext(ctx, "kubectl", "--kubeconfig", adminKubeconfig, "-n", e.Namespace, "get", "jobs,pods,events").CombinedOutput()
	return lastLines(string(out), 40)
}
