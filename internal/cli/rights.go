package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// rightsScope says whose permissions to check, and where.
type rightsScope struct {
	namespaces []string
	all        bool
	user       string
}

// feature is something that a worker does, with the rights that it takes.
type feature struct {
	name string
	// loss says what a worker does without them. It is empty if they are required.
	loss string
	// group is the API group of an add-on that may not be installed.
	group       string
	clusterWide bool
	rights      []right
}

type right struct{ group, resource, verbs string }

func features() []feature {
	const manage = "get list watch create patch delete"
	return []feature{
		{name: "Jobs", rights: []right{
			{"batch", "jobs", manage}, {"", "pods", "get list watch delete"}, {"", "pods/log", "get"}, {"", "events", "list watch create"},
		}},
		{name: "companions", loss: "a manifest that holds such an object is rejected", rights: []right{
			{"", "configmaps", manage}, {"", "services", manage}, {"networking.k8s.io", "networkpolicies", manage},
			{"", "persistentvolumeclaims", "get create"}, {"", "serviceaccounts", "get create"},
		}},
		{name: "Secrets", loss: "the Secret policy and inline Secrets do not work", rights: []right{{"", "secrets", manage}}},
		{name: "KubeRay", loss: "RayJobs cannot run", group: "ray.io", rights: []right{
			{"ray.io", "rayjobs", manage}, {"ray.io", "rayclusters", "get list watch delete"},
			{"", "services", "get list delete"}, {"", "pods/proxy", "get"},
		}},
		{name: "Kueue", loss: "a suspended run cannot say what it waits for", group: "kueue.x-k8s.io", rights: []right{
			{"kueue.x-k8s.io", "workloads", "get list watch patch delete"},
		}},
		{name: "nodes", loss: "a run that waits for room on a busy cluster counts as Unschedulable", clusterWide: true, rights: []right{
			{"", "nodes", "list watch"},
		}},
	}
}

// rights checks each feature's add-on and permissions in each namespace.
func (c *checkup) rights(ctx context.Context, scope rightsScope) {
	config, namespace, err := c.app.kubeConfig()
	var clientset kubernetes.Interface
	if err == nil {
		config.Impersonate.UserName = cmp.Or(scope.user, config.Impersonate.UserName)
		config.Timeout = requestTimeout
		clientset, err = kubernetes.NewForConfig(config)
	}
	if err != nil {
		c.failf("permissions were not checked: %v", err)
		return
	}
	namespaces := scope.namespaces
	if scope.all {
		namespaces = []string{metav1.NamespaceAll}
	} else if len(namespaces) == 0 {
		namespaces = []string{namespace}
	}
	for _, name := range namespaces {
		c.namespace(ctx, clientset, name)
	}
	for _, f := range features() {
		switch {
		case f.group != "" && !c.installed(ctx, clientset, f):
		case f.clusterWide:
			c.feature(ctx, clientset, f, metav1.NamespaceAll)
		default:
			for _, name := range namespaces {
				c.feature(ctx, clientset, f, name)
			}
		}
	}
}

// namespace reports one that is known to be missing. A worker needs no right to ask.
func (c *checkup) namespace(ctx context.Context, clientset kubernetes.Interface, name string) {
	if name == metav1.NamespaceAll {
		return
	}
	if _, err := clientset.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		c.failf("namespace %s does not exist\ncreate it with: kubectl create namespace %[1]s", name)
	}
}

func (c *checkup) installed(ctx context.Context, clientset kubernetes.Interface, f feature) bool {
	err := clientset.Discovery().RESTClient().Get().AbsPath("/apis", f.group).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		c.notef("%s is not installed; only runs that use it need it", f.name)
	} else if err != nil {
		c.failf("cannot tell whether %s is installed: %v", f.name, err)
	}
	return err == nil
}

func (c *checkup) feature(ctx context.Context, clientset kubernetes.Interface, f feature, namespace string) {
	where, role := "in namespace "+namespace, "Role"
	if namespace == metav1.NamespaceAll {
		where, role = "across the cluster", "ClusterRole"
	}
	denied, err := deniedRights(ctx, clientset, f.rights, namespace)
	switch missing := strings.Join(denied, "; "); {
	case err != nil:
		c.failf("cannot check the permissions for %s %s: %v", f.name, where, err)
	case missing == "":
		c.passf("permissions for %s %s", f.name, where)
	case f.loss == "":
		c.failf("permissions for %s %s are missing, so nothing can run\ngrant, in a %s: %s", f.name, where, role, missing)
	default:
		c.notef("permissions for %s %s are missing, so %s\ngrant, in a %s: %s", f.name, where, f.loss, role, missing)
	}
}

// deniedRights asks the API server about each verb, and returns a phrase for each resource that lacks any.
func deniedRights(ctx context.Context, clientset kubernetes.Interface, rights []right, namespace string) ([]string, error) {
	denied := make([]string, len(rights))
	group, ctx := errgroup.WithContext(ctx)
	for i, r := range rights {
		group.Go(func() error {
			resource, subresource, _ := strings.Cut(r.resource, "/")
			var verbs []string
			for verb := range strings.FieldsSeq(r.verbs) {
				review, err := clientset.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
					Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
						Namespace: namespace, Verb: verb, Group: r.group, Resource: resource, Subresource: subresource,
					}},
				}, metav1.CreateOptions{})
				if err != nil {
					return err
				}
				if !review.Status.Allowed {
					verbs = append(verbs, verb)
				}
			}
			if len(verbs) > 0 {
				denied[i] = fmt.Sprintf("%s on %s", strings.Join(verbs, ", "), strings.TrimSuffix(r.resource+"."+r.group, "."))
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(denied, func(phrase string) bool { return phrase == "" }), err
}
