//go:build e2e

// Package harness drives the built runtender binary against the sandbox, as a user would.
//
//	e := harness.New(t)
//	e.StartWorker()
//	r := e.Submit(harness.Job("hello").Script("echo hi").YAML())
//	require.Equal(t, run.Succeeded, r.Wait().Phase)
//	r.RequireGone()
//
// Every helper ends its test on an error, so call helpers from the test's own goroutine.
package harness

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// What the sandbox provides. [Main] sets these before any test runs.
var (
	// Binary is the path of the runtender under test.
	Binary string
	// Root is the top of the checkout.
	Root string
	// Sandbox is the path of the sandbox's script. It is empty on any other cluster.
	Sandbox string
	// TemporalAddress is the host and port of the sandbox's Temporal.
	TemporalAddress string

	adminKubeconfig, auditLog, scratch string
	adminConfig                        *rest.Config
	temporal                           client.Client
)

// Silent is a logger for clients of Temporal.
var Silent = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

// parallel replaces go test's default of one test a core: these tests spend their time waiting.
const parallel = "10"

// Main runs a package's tests against the sandbox and returns the exit code. Call it from TestMain.
func Main(m *testing.M) int {
	closeAll, err := setUp()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer closeAll()
	return m.Run()
}

func setUp() (closeAll func(), err error) {
	if err := flag.Set("test.parallel", parallel); err != nil {
		return nil, err
	}
	flag.Parse()

	adminKubeconfig = os.Getenv("RUNTENDER_TEST_KUBECONFIG")
	TemporalAddress = os.Getenv("RUNTENDER_TEST_TEMPORAL")
	Sandbox = os.Getenv("RUNTENDER_TEST_SANDBOX")
	auditLog = os.Getenv("RUNTENDER_TEST_AUDIT_LOG")
	if adminKubeconfig == "" || TemporalAddress == "" {
		return nil, errors.New(`these tests need a cluster: run make test or make test-cluster, or start the sandbox and eval "$(hack/sandbox/sandbox env)"`)
	}
	if adminConfig, err = clientcmd.BuildConfigFromFlags("", adminKubeconfig); err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	adminConfig.QPS = -1
	adminConfig.WarningHandler = rest.NoWarnings{}
	temporal, err = client.Dial(client.Options{HostPort: TemporalAddress, Logger: Silent})
	if err != nil {
		return nil, fmt.Errorf("reaching Temporal: %w", err)
	}
	if scratch, err = os.MkdirTemp("", "runtender-e2e-"); err != nil {
		return nil, err
	}
	closeAll = func() {
		temporal.Close()
		_ = os.RemoveAll(scratch)
	}
	if err := build(); err != nil {
		closeAll()
		return nil, err
	}
	return closeAll, nil
}

func build() error {
	module, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("finding the checkout: %w", err)
	}
	Root = filepath.Dir(string(module))
	if Binary = os.Getenv("RUNTENDER_TEST_BINARY"); Binary != "" {
		return nil
	}
	Binary = filepath.Join(scratch, "runtender")
	if out, err := exec.CommandContext(context.Background(), "go", "build", "-C", Root, "-ldflags=-s -w", "-o", Binary, "./cmd/runtender").CombinedOutput(); err != nil {
		return fmt.Errorf("building runtender: %w\n%s", err, out)
	}
	return nil
}

// NeedsSandbox skips the rest of a test on any other cluster, which lacks the thing that it names.
func NeedsSandbox(t testing.TB, thing string) {
	t.Helper()
	if Sandbox == "" {
		t.Skipf("the rest needs the sandbox's %s", thing)
	}
}
