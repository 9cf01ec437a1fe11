//go:build e2e

package faults

import (
	"context"
	"encoding/pem"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/runtender/runtender/test/rig"
)

// patience is how long a run may take to close, or a fault to land, before that is a failure.
const patience = 5 * time.Minute

// world is a rig with two workers, which reach the API server through a proxy and Temporal through a relay, and share a store.
type world struct {
	*rig.Rig
	account *rig.Account
	proxy   *proxy
	relay   *relay
	workers [2]*replica
	// storeMu is held while the store is down.
	storeMu sync.Mutex
}

func newWorld(t *testing.T) *world {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	r, err := rig.New(ctx, binary, "faults")
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, r.Close())
		if t.Failed() {
			t.Logf("the logs, the store and Temporal's database are in %s", r.Dir)
		} else {
			assert.NoError(t, os.RemoveAll(r.Dir))
		}
	})
	w := &world{Rig: r}
	w.account, err = r.NewAccount(ctx, "worker")
	require.NoError(t, err)
	w.proxy, err = newProxy(r.Config)
	require.NoError(t, err)
	w.relay = newRelay(t, r.TemporalAddress())
	require.NoError(t, os.Mkdir(w.bucket(), 0o700))
	require.NoError(t, w.pointStore(w.bucket()))
	w.workers = [2]*replica{w.newReplica(t, "worker-a"), w.newReplica(t, "worker-b")}
	for _, worker := range w.workers {
		require.NoError(t, worker.current.Load().Ready(ctx))
	}
	return w
}

// The workers know the store by a link, which leads to the bucket while the store is up.
func (w *world) store() string  { return filepath.Join(w.Dir, "store") }
func (w *world) bucket() string { return filepath.Join(w.Dir, "bucket") }

func (w *world) pointStore(target string) error {
	if err := os.Symlink(target, w.store()+".new"); err != nil {
		return err
	}
	return os.Rename(w.store()+".new", w.store())
}

// replica is a worker that is replaced whenever it ends, as a Deployment would have it.
type replica struct{ current atomic.Pointer[life] }

type life struct {
	*rig.Worker
	doomed atomic.Bool
}

func (w *world) newReplica(t *testing.T, name string) *replica {
	t.Helper()
	r := &replica{}
	server := w.proxy.listen(r)
	t.Cleanup(func() { assert.NoError(t, server.Config.Close()) })
	kubeconfig, err := w.account.Kubeconfig(name, server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	require.NoError(t, err)

	ctx, temporal := t.Context(), w.relay.listen(t, r)
	start := func() error {
		// The reaper sweeps often, to have every chance of touching a run that is alive.
		worker, err := w.StartWorker(ctx, name, kubeconfig, "--store", "file://"+w.store(), "--reap-interval", "5s", "--temporal-address", temporal)
		if err == nil {
			r.current.Store(&life{Worker: worker})
		}
		return err
	}
	require.NoError(t, start())
	var supervisor sync.WaitGroup
	t.Cleanup(supervisor.Wait)
	supervisor.Go(func() {
		for {
			last := r.current.Load()
			<-last.Exited
			if ctx.Err() != nil {
				return
			}
			if !last.doomed.Load() {
				t.Errorf("%s ended though nothing stopped it", name)
				rig.Sleep(ctx, time.Second)
			}
			if err := start(); err != nil {
				assert.Error(t, ctx.Err(), "restarting %s: %v", name, err)
				return
			}
		}
	})
	return r
}

// end sends the worker a signal and waits until it has exited.
func (r *replica) end(ctx context.Context, signal syscall.Signal) error {
	l := r.current.Load()
	l.doomed.Store(true)
	l.Signal(signal)
	select {
	case <-l.Exited:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// freeze stops the worker where it is, and returns what lets it go on.
func (r *replica) freeze() (thaw func()) {
	l := r.current.Load()
	l.Signal(syscall.SIGSTOP)
	return func() { l.Signal(syscall.SIGCONT) }
}
