package cluster

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is a kind of object, and where the API serves it.
type Kind struct {
	Name string
	schema.GroupVersionResource
}

func kind(name, group, version, resource string) Kind {
	return Kind{name, schema.GroupVersionResource{Group: group, Version: version, Resource: resource}}
}

// The kinds that runtender reads or writes.
var (
	Job            = kind("Job", "batch", "v1", "jobs")
	RayJob         = kind("RayJob", "ray.io", "v1", "rayjobs")
	RayCluster     = kind("RayCluster", "ray.io", "v1", "rayclusters")
	Pod            = kind("Pod", "", "v1", "pods")
	Event          = kind("Event", "", "v1", "events")
	Node           = kind("Node", "", "v1", "nodes")
	ConfigMap      = kind("ConfigMap", "", "v1", "configmaps")
	Secret         = kind("Secret", "", "v1", "secrets")
	Service        = kind("Service", "", "v1", "services")
	NetworkPolicy  = kind("NetworkPolicy", "networking.k8s.io", "v1", "networkpolicies")
	Claim          = kind("PersistentVolumeClaim", "", "v1", "persistentvolumeclaims")
	ServiceAccount = kind("ServiceAccount", "", "v1", "serviceaccounts")
	Workload       = kind("Workload", "kueue.x-k8s.io", "v1beta2", "workloads")
	OldWorkload    = kind("Workload", "kueue.x-k8s.io", "v1beta1", "workloads")
)

// KindOf returns a kind that a run may create.
func KindOf(name string) (Kind, error) {
	for _, k := range []Kind{Job, RayJob, ConfigMap, Secret, Service, NetworkPolicy, Claim, ServiceAccount} {
		if k.Name == name {
			return k, nil
		}
	}
	return Kind{}, fmt.Errorf("a run does not create objects of kind %q", name)
}

// Object is the metadata of one object, with its kind.
type Object struct {
	Kind Kind
	metav1.Object
}

// String is the object's kind and name, as a person reads them.
func (o Object) String() string { return o.Kind.Name + "/" + o.GetName() }

// Deleting reports whether the object has been deleted and has yet to go.
func (o Object) Deleting() bool { return o.GetDeletionTimestamp() != nil }
