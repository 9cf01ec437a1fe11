package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/runtender/runtender/internal/cluster"
	"github.com/runtender/runtender/internal/manifest"
	"github.com/runtender/runtender/internal/wire"
)

// dryRun prints the objects of a run's first attempt, and starts nothing. In the mode "client" it
// reaches no server and prints the same bytes each time; in "server" the API server must accept them.
func (a *app) dryRun(ctx context.Context, m *manifest.Manifest, mode string, output format) (err error) {
	var objects *manifest.Objects
	if mode == "client" {
		objects, err = a.render(m, wire.DryRunID, m.Namespace())
	} else {
		objects, err = a.serverDryRun(ctx, m)
	}
	if err != nil {
		return err
	}
	if output == formatJSON {
		return writeJSON(a.out, objects.List())
	}
	text, err := objects.YAML()
	if err != nil {
		return err
	}
	if _, err := io.WriteString(a.out, text); err != nil {
		return fmt.Errorf("writing the objects: %w", err)
	}
	return nil
}

// render makes the objects of a first attempt, and shows their warnings.
func (a *app) render(m *manifest.Manifest, id, namespace string) (*manifest.Objects, error) {
	objects, err := m.Render(manifest.Attempt{RunID: id, Number: 1, Namespace: namespace})
	if err != nil {
		return nil, usageError(err)
	}
	for _, warning := range objects.Warnings {
		a.warnf("%s", warning)
	}
	return objects, nil
}

// serverDryRun asks about every object, so that one pass tells all that the server refuses.
func (a *app) serverDryRun(ctx context.Context, m *manifest.Manifest) (*manifest.Objects, error) {
	config, namespace, err := a.kubeConfig()
	if err != nil {
		return nil, withHint(err, "or use --dry-run=client, which needs no cluster")
	}
	client, err := cluster.New(config, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	namespace = cmp.Or(m.Namespace(), namespace)
	objects, err := a.render(m, wire.DeriveID(rand.Text()), namespace)
	if err != nil {
		return nil, err
	}

	var refusals []error
	for _, object := range objects.All() {
		name := object.GetKind() + " " + object.GetName()
		warnings, err := client.DryRun(ctx, object)
		for _, warning := range warnings {
			a.warnf("%s: %s", name, warning)
		}
		_, answered := errors.AsType[*apierrors.StatusError](err)
		switch {
		case err == nil:
			a.donef("%s would be created in namespace %s", name, namespace)
		case apierrors.IsAlreadyExists(err) && slices.Contains(objects.Shared, object):
			a.donef("%s exists in namespace %s, and would be used as it is", name, namespace)
		case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
			refusals = append(refusals, usageError(err))
		case answered:
			refusals = append(refusals, err)
		default:
			return nil, withHint(fmt.Errorf("asking the API server: %w", err), "check the kubeconfig, or use --dry-run=client")
		}
	}
	return objects, errors.Join(refusals...)
}
