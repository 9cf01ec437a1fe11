package lean

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

func TestNoCloudIsCompiledIn(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()

	require.NoError(t, err)
	assert.Contains(t, string(packages), "gocloud.dev/blob/fileblob")
	for _, cloud := range []string{"github.com/aws/", "github.com/Azure/", "cloud.google.com/"} {
		assert.NotContains(t, string(packages), cloud)
	}
}

func TestBucketWithNoDriverNamesTheImport(t *testing.T) {
	_, err := New(nil, Options{Kubernetes: &rest.Config{}, AllNamespaces: true, Store: "gs://runs"})

	assert.ErrorContains(t, err, "import gocloud.dev/blob/gcsblob")
}
