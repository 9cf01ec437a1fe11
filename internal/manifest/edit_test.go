package manifest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/runtender/runtender/run"
)

func TestEditWithNoOverridesKeepsTheText(t *testing.T) {
	const text = "# even if it is broken\na: [\n"
	got, err := Edit([]byte(utf16(t, strings.ReplaceAll(text, "\n", "\r\n"), unicode.LittleEndian, unicode.UseBOM)), "in.yaml", Overrides{})
	require.NoError(t, err)
	assert.Equal(t, run.Manifest(text), got)
}

func TestEdit(t *testing.T) {
	job, other := fixture(t, "job"), fixture(t, "job", "metadata: {name: other}")
	two := func(app string) string {
		return jobWith(t, "containers: [{name: proxy, image: a}, {name: app, "+app+"}]")
	}
	words := []string{"yes", "0755", "1e3", "1:20", "~", "", " a\n\n---\n", "\x7f\u0085"}
	for name, test := range map[string]struct {
		text      string
		overrides Overrides
		want      string
	}{
		"keeps the chosen workload and the companions": {documents(job, configMap, other), Overrides{Workload: "other"}, documents(configMap, other)},
		"changes the main container alone": {
			two("image: b, command: [a], args: [b]"), Overrides{Image: "new", Command: []string{"ls"}, MainContainer: "app"},
			two("image: new, command: [ls]"),
		},
		"supplies a missing image": {jobWith(t, "containers: [{name: main}]"), Overrides{Image: "trainer:1"}, job},
		"keeps every word as text": {
			job, Overrides{Command: words},
			job + `        command: ["yes", "0755", "1e3", "1:20", "~", "", " a\n\n---\n", "\x7f\u0085"]`,
		},
		"changes Ray's image on every node": {
			rayJobWith(t, submitter), Overrides{Image: "ray:2"}, strings.ReplaceAll(rayJobWith(t, submitter), "ray:1", "ray:2"),
		},
		"quotes an entrypoint for the shell": {
			rayJobWith(t, borrowed), Overrides{Command: []string{"python", "-c", "print('$A', 1)", ""}},
			rayJobWith(t, borrowed+`, entrypoint: "python -c 'print('\\''\\$A'\\'', 1)' ''"`),
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Edit([]byte(test.text), "in.yaml", test.overrides)
			require.NoError(t, err)
			assert.Equal(t, render(t, test.want, run.Spec{}, first), render(t, string(got), run.Spec{}, first))
		})
	}
}

func TestEditRefuses(t *testing.T) {
	job := fixture(t, "job")
	for name, test := range map[string]struct {
		text      string
		overrides Overrides
		want      string
	}{
		"a workload that is not there":  {job, Overrides{Workload: "test"}, `has no workload named "test"; give --workload one of Job "train"`},
		"one that is there twice":       {documents(job, job), Overrides{Workload: "train"}, `has 2 workloads named "train"`},
		"a container that is not there": {job, Overrides{Image: "a", MainContainer: "app"}, `has no container "app"`},
		"an image for another's nodes":  {rayJobWith(t, borrowed), Overrides{Image: "a"}, "has no container of its own"},
		"one image in place of two":     {strings.Replace(fixture(t, "rayjob"), "ray:1", "ray:cpu", 1), Overrides{Image: "a"}, "containers[0].image: differs from the head's"},
		"text that it cannot read":      {job + "\ta: b", Overrides{Image: "a"}, "in.yaml:12: document 1: broken YAML"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Edit([]byte(test.text), "in.yaml", test.overrides)
			assertFaults(t, err, test.want)
		})
	}
}

func TestAFaultInEditedTextHasNoLine(t *testing.T) {
	text, err := Edit([]byte(jobWith(t, "restartPolicy: Always")), "in.yaml", Overrides{Image: "a"})
	require.NoError(t, err)
	_, err = load(string(text), run.Spec{})
	assertFaults(t, err, "in.yaml: Job train: spec.template.spec.restartPolicy")
}

func TestFromImage(t *testing.T) {
	for image, name := range map[string]string{
		"busybox":                             "busybox",
		"localhost:5000/team/My_Tool:1.2":     "my-tool",
		"example.com/tool@sha256:0123456789a": "tool",
		strings.Repeat("a", 62) + ".b":        strings.Repeat("a", 62),
		":":                                   "run",
	} {
		objects := render(t, string(FromImage(image, []string{"echo", "no"})), run.Spec{}, first)
		assert.Equal(t, name, objects.Ref.Logical)
		assert.Equal(t, "main", objects.Ref.Container)
		assert.Equal(t, image, objects.Pods[0].Containers[0].Image)
		assert.Equal(t, []string{"echo", "no"}, objects.Pods[0].Containers[0].Command)
		assertField(t, "0", objects.Workload, "spec.backoffLimit")
	}
}
