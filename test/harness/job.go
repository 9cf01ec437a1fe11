//go:build e2e

package harness

import (
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// The images that the sandbox has. Any other pull fails.
const (
	Busybox      = "busybox:1.36"
	RayImage     = "rayproject/ray:2.54.0"
	PyTorchImage = "sandbox/pytorch:cpu"
	MPIImage     = "sandbox/mpi:openmpi"
)

// Forever is a script that runs until it is told to stop, and then does so at once.
const Forever = "trap 'exit 143' TERM; sleep 3600 & wait"

// Hold is a script that waits for [Run.Release]. It works in the main container of a [JobBuilder.Held] Job.
const Hold = "trap 'exit 143' TERM; until grep -q true /hold/released; do sleep 0.3; done"

const releaseAnnotation = "test.runtender.io/released"

// JobBuilder changes a valid Job step by step.
type JobBuilder struct{ job batchv1.Job }

// Job starts from a Job whose one container, "main", succeeds at once, and whose pod is not retried.
func Job(name string) *JobBuilder {
	return &JobBuilder{batchv1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: batchv1.JobSpec{
			BackoffLimit: new(int32(0)),
			Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
				RestartPolicy:                 corev1.RestartPolicyNever,
				TerminationGracePeriodSeconds: new(int64(1)),
				AutomountServiceAccountToken:  new(false),
				Containers:                    []corev1.Container{Container("main", "true")},
			}},
		},
	}}
}

// Container returns a container that runs a shell script.
func Container(name, script string) corev1.Container {
	return corev1.Container{Name: name, Image: Busybox, Command: []string{"sh", "-c", script}}
}

// Spec changes the Job's spec.
func (b *JobBuilder) Spec(change func(*batchv1.JobSpec)) *JobBuilder {
	change(&b.job.Spec)
	return b
}

// Pod changes the pod template's spec.
func (b *JobBuilder) Pod(change func(*corev1.PodSpec)) *JobBuilder {
	change(&b.job.Spec.Template.Spec)
	return b
}

// Main changes the main container.
func (b *JobBuilder) Main(change func(*corev1.Container)) *JobBuilder {
	change(&b.job.Spec.Template.Spec.Containers[0])
	return b
}

// Script has the main container run shell commands, one after another.
func (b *JobBuilder) Script(commands ...string) *JobBuilder {
	return b.Main(func(c *corev1.Container) { c.Command = []string{"sh", "-c", strings.Join(commands, "\n")} })
}

// Held is [JobBuilder.Script] for commands among which is [Hold].
func (b *JobBuilder) Held(commands ...string) *JobBuilder {
	field := &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + releaseAnnotation + "']"}
	return b.Script(commands...).Mount("hold", corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{
		Items: []corev1.DownwardAPIVolumeFile{{Path: "released", FieldRef: field}},
	}})
}

// Mount gives the main container a volume at /<name>.
func (b *JobBuilder) Mount(name string, source corev1.VolumeSource) *JobBuilder {
	b.Pod(func(p *corev1.PodSpec) {
		p.Volumes = append(p.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	})
	return b.Main(func(c *corev1.Container) {
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: "/" + name})
	})
}

// Image sets the main container's image.
func (b *JobBuilder) Image(image string) *JobBuilder {
	return b.Main(func(c *corev1.Container) { c.Image = image })
}

// Limit sets the main container's limit on a resource, and so its request.
func (b *JobBuilder) Limit(name corev1.ResourceName, quantity string) *JobBuilder {
	return b.Main(func(c *corev1.Container) {
		if c.Resources.Limits == nil {
			c.Resources.Limits = corev1.ResourceList{}
		}
		c.Resources.Limits[name] = resource.MustParse(quantity)
	})
}

// Label labels the Job.
func (b *JobBuilder) Label(key, value string) *JobBuilder {
	metav1.SetMetaDataLabel(&b.job.ObjectMeta, key, value)
	return b
}

// Object returns a copy of the Job.
func (b *JobBuilder) Object() *batchv1.Job { return b.job.DeepCopy() }

// YAML returns the Job as a manifest.
func (b *JobBuilder) YAML() string { return YAML(&b.job) }

// YAML returns objects as one manifest.
func YAML(objects ...any) string {
	documents := make([]string, len(objects))
	for i, object := range objects {
		text, err := yaml.Marshal(object)
		if err != nil {
			panic(err)
		}
		documents[i] = string(text)
	}
	return strings.Join(documents, "---\n")
}
