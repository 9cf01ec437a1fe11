//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func applySecret(e *harness.Env, name, labels string) {
	e.Apply(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {%s}}, stringData: {token: hunter2}}", name, labels))
}

func secretJob(secret string) *harness.JobBuilder {
	return harness.Job("train").Mount("keys", corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret}})
}

func TestSecretPolicyAtSubmit(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker("--secret-policy=owned")

	for name, tc := range map[string]struct {
		secret, labels string
		allowed        bool
	}{
		"its own Secret is allowed":           {"own", "runtender.io/owner: train", true},
		"a shared Secret is allowed":          {"shared", `runtender.io/shared: "true"`, true},
		"another name's Secret is denied":     {"payroll", "runtender.io/owner: billing", false},
		"a Secret with no label is denied":    {"plain", "", false},
		"a Secret with both labels is denied": {"muddled", `runtender.io/owner: train, runtender.io/shared: "true"`, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := e.For(t)
			applySecret(e, tc.secret, tc.labels)

			r := e.Submit(secretJob(tc.secret).YAML())

			if tc.allowed {
				r.Ends(harness.Succeeds)
				return
			}
			requireRefused(t, r, run.ReasonSecretDenied, tc.secret)
			assert.NotContains(t, e.Created("jobs"), r.WorkflowID)
		})
	}
}

func TestRelabelledSecretEndsTheRun(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	w := e.StartWorker("--secret-policy=owned")
	applySecret(e, "wandb", "runtender.io/owner: train")
	r := e.Submit(secretJob("wandb").Script(harness.Forever).YAML(), "--cleanup=never", "--retries=1")
	r.UntilPhase(run.Running)

	e.Kubectl("label", "secret", "wandb", "runtender.io/owner=billing", "--overwrite")
	status := r.Ends(harness.Outcome{Reason: run.ReasonSecretDenied, Says: []string{"wandb"}})

	assert.NotEmpty(t, status.Revocation)
	assert.Len(t, status.Attempts, 1)
	assert.NotContains(t, harness.JSON(status)+w.Stderr(), "hunter2")
	assert.Equal(t, "secret/wandb\n", e.Kubectl("get", "secret", "wandb", "-o", "name"))
	for _, write := range e.Writes() {
		assert.NotEqual(t, "secrets", write.Object.Resource, "%s", write)
	}
}

func TestSecretThatArrivesLateIsJudgedToo(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.StartWorker("--secret-policy=owned")
	r := e.Submit(secretJob("late").Script(harness.Forever).YAML(), "--grace=all=20m")
	r.UntilReason(run.ReasonMountFailed)

	applySecret(e, "late", "runtender.io/owner: billing")

	r.Ends(harness.Outcome{Reason: run.ReasonSecretDenied, Says: []string{"late"}})
}
