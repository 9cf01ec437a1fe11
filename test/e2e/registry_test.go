//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

// newImage returns an image that no node has yet, on a host that only this test uses, and which is down.
func newImage(t *testing.T) (e *harness.Env, host, image string) {
	t.Helper()
	t.Parallel()
	e = harness.New(t)
	e.StartWorker()
	host = e.Namespace + ".test"
	e.Sandbox("push", e.Namespace+"/model:1")
	e.Sandbox("registry", host, "absent")
	return e, host, host + "/" + e.Namespace + "/model:1"
}

func TestSlowPullFromARegistryAfterAFailedOneIsNoFailure(t *testing.T) {
	e, host, image := newImage(t)
	// The second pull begins within 25 seconds of the first, and takes over 30.
	r := e.Submit(harness.Job("j").Image(image).YAML(), "--grace=ImagePullFailed=35s")
	e.Kubectl("wait", "--for=jsonpath={.status.containerStatuses[0].state.waiting.message}", "--timeout", harness.Patience.String(), "pod/"+r.AwaitPod(corev1.PodPending).Name)

	e.Sandbox("registry", host, "slow")

	r.Ends(harness.Succeeds)
}

func TestRegistryThatNeverServesTheImageEndsTheRun(t *testing.T) {
	for name, tc := range map[string]struct {
		mode, suffix, says string
		grace              time.Duration
	}{
		"it is down":        {"absent", "", "connection refused", 10 * time.Minute},
		"it refuses":        {"refusing", "", "401 Unauthorized", 90 * time.Second},
		"it lacks that tag": {"normal", ".1", "not found", 90 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			e, host, image := newImage(t)
			e.Sandbox("registry", host, tc.mode)
			job := harness.Job("j").Image(image + tc.suffix).YAML()
			usual, hurried := e.Submit(job), e.Submit(job, "--grace=all=15s") // which spans a second pull

			shown := usual.UntilSaying(tc.says)

			assert.WithinRange(t, shown.FailsAt, shown.CreatedAt.Add(tc.grace-time.Second), time.Now().Add(tc.grace))
			status := hurried.Ends(harness.Outcome{Reason: run.ReasonImagePullFailed, Says: []string{tc.says}})
			assert.Equal(t, 1, strings.Count(status.Message, "/model"), status.Message)
		})
	}
}
