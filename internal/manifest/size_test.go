package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/runtender/runtender/run"
)

func TestTheLimitsAreOnWhatIsSentAndNotOnlyOnWhatIsRead(t *testing.T) {
	withData := func(text string) run.Spec {
		return run.Spec{Manifest: FromImage("train", nil) + run.Manifest("\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {x: '"+text+"'}}")}
	}
	labelled := run.Spec{Manifest: FromImage("train", nil), Labels: map[string]string{}}
	for i := range 40 {
		labelled.Manifest += run.Manifest(fmt.Sprintf("\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}}", i))
	}
	for i := range 5000 {
		labelled.Labels[fmt.Sprint("label", i)] = "x"
	}

	_, err := Load(withData(strings.Repeat("<", 1_000_000)), "")
	assert.NoError(t, err)
	_, err = Load(withData(strings.Repeat(`"`, 1_000_000)), "")
	assert.ErrorContains(t, err, "the limit is 1.5 MiB")
	_, err = Load(labelled, "")
	assert.ErrorContains(t, err, "42 objects and templates each get 5000 labels")
}
