//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func TestPackagedBinaryFromTheArchiveRunsAJob(t *testing.T) {
	t.Parallel()
	dist := t.TempDir()
	makeRelease(t, "dist", "DIST="+dist, "VERSION=v9.8.7", "PLATFORMS=linux/"+runtime.GOARCH)

	shellOut(t, dist, "sha256sum", "--check", "checksums.txt")
	shellOut(t, dist, "tar", "-xzf", "runtender_v9.8.7_linux_"+runtime.GOARCH+".tar.gz")
	assert.FileExists(t, filepath.Join(dist, "LICENSE"))
	binary := filepath.Join(dist, "runtender")
	assert.Contains(t, shellOut(t, dist, binary, "version"), "v9.8.7")
	requireRunsAJob(t, binary)
}

func TestPackagedBinaryFromACloneRunsAJob(t *testing.T) {
	t.Parallel()
	clone, bin := t.TempDir(), t.TempDir()
	shellOut(t, clone, "git", "clone", "--quiet", "--depth=1", "file://"+harness.Root, ".")

	var module struct{ Replace []any }
	require.NoError(t, json.Unmarshal([]byte(shellOut(t, clone, "go", "mod", "edit", "-json")), &module))
	assert.Empty(t, module.Replace, "go install refuses a module with replace directives")

	shellOut(t, clone, "env", "GOBIN="+bin, "go", "install", "-ldflags=-s -w", "./cmd/runtender")
	require.NoError(t, os.RemoveAll(clone))
	requireRunsAJob(t, filepath.Join(bin, "runtender"))
}

const starterProgram = `package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/starter"
	"go.temporal.io/sdk/client"
)

func main() {
	c, err := client.Dial(client.Options{HostPort: os.Getenv("TEMPORAL_ADDRESS")})
	if err != nil {
		log.Fatal(err)
	}
	runs := starter.New(c, starter.Options{TaskQueue: os.Getenv("RUNTENDER_TASK_QUEUE")})
	r, err := runs.Start(context.Background(), run.Spec{Manifest: run.Manifest(os.Args[1])}, starter.StartOptions{})
	if err != nil {
		log.Fatal(err)
	}
	status, err := r.Wait(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(status.Phase, status.Output)
}
`

func TestPackagedModuleStartsARunWithoutClientGo(t *testing.T) {
	t.Parallel()
	const ours = "github.com/runtender/runtender"
	module := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(module, "main.go"), []byte(starterProgram), 0o600))
	shellOut(t, module, "go", "mod", "init", "example.test/caller")
	shellOut(t, module, "go", "mod", "edit", "-require="+ours+"@v0.0.0", "-replace="+ours+"="+harness.Root)
	shellOut(t, module, "cp", filepath.Join(harness.Root, "go.sum"), ".")
	shellOut(t, module, "go", "build", "-mod=mod", "-ldflags=-s -w", "-o", "caller")

	linked := shellOut(t, module, "go", "version", "-m", "caller")
	assert.Contains(t, linked, "go.temporal.io/sdk")
	assert.NotContains(t, linked, "k8s.io/client-go")
	assert.NotContains(t, linked, "gocloud.dev")

	e := harness.New(t)
	e.StartWorker()
	job := harness.Job("embedded").Script("printf 42 >/dev/termination-log")
	result := e.Spawn(e.Command(filepath.Join(module, "caller"), job.YAML())).Wait().OK()
	assert.Contains(t, result.Stdout, "Succeeded 42\n")
}

// requireRunsAJob uses the binary as both worker and command line, away from the checkout.
func requireRunsAJob(t *testing.T, binary string) {
	t.Helper()
	e := harness.New(t)
	worker := e.With("KUBECONFIG="+e.WorkerKubeconfig).Command(binary, "worker")
	cli := e.Command(binary, "run", "-o", "json", "--image", harness.Busybox, "--", "echo", "installed")
	worker.Dir, cli.Dir = t.TempDir(), t.TempDir()

	e.Spawn(worker)
	status := e.Spawn(cli).Wait().OK().Status()
	assert.Equal(t, run.Succeeded, status.Phase)
	require.NotEmpty(t, status.LogTail)
	assert.Equal(t, "installed\n", status.LogTail[0].Text)
}

// makeRelease runs a release target without -trimpath, which would compile every dependency anew.
func makeRelease(t *testing.T, args ...string) {
	t.Helper()
	shellOut(t, harness.Root, "make", append(args, "RELEASE_FLAGS=")...)
}

// shellOut runs a build tool with the developer's own environment, and returns its output. It must succeed.
func shellOut(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", cmd, out)
	return string(out)
}
