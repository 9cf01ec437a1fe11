package workload

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/diagnose"
	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const (
	originLabel = "ray.io/originated-from-cr-name"
	fromRayJob  = "ray.io/originated-from-crd=RayJob"
)

var (
	rayJobs     = cluster.Source[rayv1.RayJob]{Kind: cluster.RayJob, Labels: run.LabelRunID}
	rayClusters = cluster.Source[rayv1.RayCluster]{Kind: cluster.RayCluster, Labels: run.LabelRunID, KeyLabel: run.LabelRunID}

	// A RayJob's labels reach neither its submitter nor its Services, and a borrowed cluster never had them.
	submitters       = cluster.Source[batchv1.Job]{Kind: cluster.Job, Labels: fromRayJob}
	submitterPods    = cluster.Source[corev1.Pod]{Kind: cluster.Pod, KeyLabel: batchv1.JobNameLabel, PerKey: true}
	jobServices      = cluster.Source[metav1.PartialObjectMetadata]{Kind: cluster.Service, Labels: fromRayJob, KeyLabel: originLabel}
	borrowedClusters = cluster.Source[rayv1.RayCluster]{Kind: cluster.RayCluster, PerKey: true}
	borrowedHeads    = cluster.Source[corev1.Pod]{Kind: cluster.Pod, Labels: "ray.io/node-type=head", KeyLabel: diagnose.RayClusterLabel, PerKey: true}
)

type rayJob struct{}

// rayParts is what exists of a RayJob's attempt.
type rayParts struct {
	diagnose.Ray
	clusters []*rayv1.RayCluster
	pods     []*corev1.Pod
}

func (rayJob) gather(ctx context.Context, r cluster.Reader, ref wire.Ref) (p rayParts, err error) {
	if p.Job, err = rayJobs.Get(ctx, r, ref.Namespace, ref.Name); err != nil {
		return p, err
	}
	if p.Job != nil && !isWorkload(ref, p.Job) {
		p.Job = nil
	} else if p.Job != nil {
		ref.UID = string(p.Job.UID)
	}
	clusters, clustersErr := rayClusters.List(ctx, r, ref.Namespace, ref.RunID)
	p.clusters = slices.DeleteFunc(clusters, func(c *rayv1.RayCluster) bool { return !Owns(ref, c) || !isClusterName(ref, c.Name) })
	own, podsErr := ownPods(ctx, r, ref)
	p.pods = own
	return p, errors.Join(clustersErr, podsErr, p.addSubmitter(ctx, r, ref))
}

func (p *rayParts) addSubmitter(ctx context.Context, r cluster.Reader, ref wire.Ref) error {
	if p.Job != nil && p.Job.Spec.SubmissionMode != rayv1.K8sJobMode && p.Job.Spec.SubmissionMode != "" {
		return nil
	}
	submitter, err := submitters.Get(ctx, r, ref.Namespace, ref.Name)
	if err != nil || submitter != nil && !madeByKubeRay(ref, submitter) {
		return err
	}
	p.Submitter = submitter
	found, err := submitterPods.List(ctx, r, ref.Namespace, ref.Name)
	for _, pod := range found {
		controller := metav1.GetControllerOfNoCopy(pod)
		known := slices.ContainsFunc(p.pods, func(other *corev1.Pod) bool { return other.UID == pod.UID })
		if !known && (controller != nil && controller.Name == ref.Name || madeByKubeRay(ref, pod)) {
			p.pods = append(p.pods, pod)
		}
	}
	oldestFirst(p.pods)
	return err
}

// madeByKubeRay covers what KubeRay makes without the owner token. Once orphaned, such an object
// has only KubeRay's note of the RayJob that it came from, whose name no other run has.
func madeByKubeRay(ref wire.Ref, object metav1.Object) bool {
	owners := object.GetOwnerReferences()
	return Owns(ref, object) || object.GetLabels()[originLabel] == ref.Name &&
		(len(owners) == 0 || ref.UID == "" && owners[0].Kind == run.KindRayJob && owners[0].Name == ref.Name)
}

func (k rayJob) observe(ctx context.Context, r cluster.Reader, ref wire.Ref, memory wire.Memory) (Observation, error) {
	p, err := k.gather(ctx, r, ref)
	if err != nil {
		return Observation{}, err
	}
	if p.Job == nil {
		return Observation{Reading: diagnose.RayJob(p.Ray, diagnose.Surroundings{Pods: p.pods}, ref, memory), Pods: p.pods}, nil
	}
	if err := p.findCluster(ctx, r); err != nil {
		return Observation{}, err
	}
	controllers := []metav1.Object{p.Job}
	if p.Cluster != nil {
		controllers = append(controllers, p.Cluster)
	}
	if p.Submitter != nil {
		controllers = append(controllers, p.Submitter)
	}
	s := surround(ctx, r, ref, p.pods, controllers...)
	if p.Job.Spec.Suspend {
		ref.UID = string(p.Job.UID)
		if s.Admission, err = admission(ctx, r, ref); err != nil {
			return Observation{}, err
		}
	}
	return Observation{Reading: diagnose.RayJob(p.Ray, s, ref, memory), Found: true, Pods: p.pods, Driver: p.Driver()}, nil
}

// findCluster picks the cluster that the job is on now, and its newest head.
func (p *rayParts) findCluster(ctx context.Context, r cluster.Reader) (err error) {
	name, candidates := p.Job.Status.RayClusterName, p.pods
	if name == "" {
		return nil
	}
	if p.Borrowed() {
		if p.Cluster, err = borrowedClusters.Get(ctx, r, p.Job.Namespace, name); err != nil {
			return err
		}
		if candidates, err = borrowedHeads.List(ctx, r, p.Job.Namespace, name); err != nil {
			return err
		}
	} else if at := slices.IndexFunc(p.clusters, func(c *rayv1.RayCluster) bool { return c.Name == name }); at >= 0 {
		p.Cluster = p.clusters[at]
	}
	for _, pod := range oldestFirst(candidates) {
		if diagnose.IsHead(pod) && pod.Labels[diagnose.RayClusterLabel] == name {
			p.Head = pod
		}
	}
	return nil
}

func (k rayJob) inventory(ctx context.Context, r cluster.Reader, ref wire.Ref) (Inventory, error) {
	p, err := k.gather(ctx, r, ref)
	inventory := Inventory{Pods: p.pods}
	if p.Job != nil {
		ref.UID = string(p.Job.UID)
		inventory.Workload, inventory.Expiry = &cluster.Object{Kind: cluster.RayJob, Object: p.Job}, rayExpiry(p.Job)
		// Deleting the RayJob is what stops the job on a borrowed cluster. A submitter that is
		// still about could submit it after that, and nothing would stop it again.
		inventory.PodsFirst = p.Borrowed() && p.Job.Status.JobStatus == rayv1.JobStatusNew &&
			(p.Submitter != nil || slices.ContainsFunc(p.pods, diagnose.Active))
	}
	for _, c := range p.clusters {
		inventory.Compute = append(inventory.Compute, cluster.Object{Kind: cluster.RayCluster, Object: c})
	}
	if p.Submitter != nil {
		inventory.Compute = append(inventory.Compute, cluster.Object{Kind: cluster.Job, Object: p.Submitter})
	}
	// A cluster's own Services go with it.
	services, servicesErr := jobServices.List(ctx, r, ref.Namespace, ref.Name)
	for _, service := range services {
		if madeByKubeRay(ref, service) {
			inventory.Compute = append(inventory.Compute, cluster.Object{Kind: cluster.Service, Object: service})
		}
	}
	if cluster.Unavailable(servicesErr) {
		servicesErr = nil
	}
	return inventory, errors.Join(err, servicesErr)
}

// rayExpiry has only to stop KubeRay's own timers for an archived run. They were set beyond the
// retention at submit, and the reaper ends that.
func rayExpiry(job *rayv1.RayJob) func(time.Duration) any {
	return func(keepFor time.Duration) any {
		switch {
		case keepFor > 0:
			return nil
		case job.Spec.TTLSecondsAfterFinished > 0:
			return map[string]any{"ttlSecondsAfterFinished": math.MaxInt32}
		default:
			return map[string]any{"deletionStrategy": nil}
		}
	}
}
