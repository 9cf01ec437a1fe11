package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/testsuite"

	"github.com/runtender/runtender/internal/wire"
	"github.com/runtender/runtender/run"
)

const (
	loopback = "127.0.0.1"
	devPort  = 7233
)

// devServer is a local Temporal server that is yet to be started.
type devServer struct {
	dir          string
	port, uiPort uint16
}

func (a *app) devCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Start a local Temporal server with its UI, and a worker",
		Long: `Start all that a laptop needs: Temporal's development server and its UI on
loopback, a store in a folder, and a worker on the current kube context.
Runs outlive a restart, since everything is kept in --data-dir.

The server is the temporal program on PATH, or else is downloaded once.`,
		Example: `  runtender dev
  runtender dev --context kind-kind --namespaces ml --port 7300 --ui-port 8300`,
		Args: cobra.NoArgs,
	}
	var server devServer
	cmd.Flags().StringVar(&server.dir, "data-dir", "", "`FOLDER` for the database and the store (default $XDG_DATA_HOME/runtender, else ~/.local/share/runtender)")
	cmd.Flags().Uint16Var(&server.port, "port", devPort, "`PORT` of the Temporal server")
	cmd.Flags().Uint16Var(&server.uiPort, "ui-port", 8233, "`PORT` of Temporal's UI")
	f := newWorkerFlags(cmd, "warn")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.dev(cmd.Context(), server, f) }
	return cmd
}

func (a *app) dev(ctx context.Context, server devServer, f *workerFlags) (err error) {
	if server.dir, err = filepath.Abs(cmp.Or(server.dir, a.dataDir())); err != nil {
		return fmt.Errorf("--data-dir: %w", err)
	}
	if err := server.checkPorts(ctx); err != nil {
		return err
	}
	host, _, err := a.reachCluster(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(server.dir, "store"), 0o700); err != nil {
		return fmt.Errorf("--data-dir: %w", err)
	}
	a.storeURL = cmp.Or(a.storeURL, devStore(server.dir))
	options := tuned(client.Options{HostPort: address(server.port), Namespace: cmp.Or(a.temporalNamespace, client.DefaultNamespace)})
	work, err := a.prepareWorker(f, options)
	if err != nil {
		return err
	}
	stop, err := a.startTemporal(ctx, server, options)
	if err != nil {
		return err
	}
	defer stop()

	a.donef("Temporal is at %s, and its UI at http://%s", options.HostPort, address(server.uiPort))
	a.donef("logs and records go to %s", a.storeURL)
	a.donef("the worker serves the cluster at %s", host)
	a.stepf("in another terminal, try:\n%sruntender run --image busybox:1.36 -- echo hello", a.devExports(server, options))
	return work(ctx)
}

// devExports returns the lines with which another shell finds this server, where defaults do not.
func (a *app) devExports(server devServer, options client.Options) string {
	var lines strings.Builder
	export := func(name, value string, needed bool) {
		if needed {
			fmt.Fprintf(&lines, "export %s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
		}
	}
	elsewhere := server.port != devPort || a.env.get("TEMPORAL_ADDRESS") != ""
	export("TEMPORAL_ADDRESS", options.HostPort, elsewhere)
	export("TEMPORAL_NAMESPACE", options.Namespace, options.Namespace != cmp.Or(a.env.get("TEMPORAL_NAMESPACE"), client.DefaultNamespace))
	export("RUNTENDER_TASK_QUEUE", a.taskQueue, a.taskQueue != run.DefaultTaskQueue)
	export("RUNTENDER_STORE", a.storeURL, elsewhere || a.storeURL != devStore(a.dataDir()))
	return lines.String()
}

// checkPorts keeps dev from taking somebody else's server for its own.
func (s devServer) checkPorts(ctx context.Context) error {
	if s.port == 0 || s.uiPort == 0 || s.port == s.uiPort {
		return usagef("--port and --ui-port must be two different ports, from 1 to 65535")
	}
	for _, p := range []pair[uint16]{{"--port", s.port}, {"--ui-port", s.uiPort}} {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address(p.value))
		if err != nil {
			return withHint(err, "choose another "+p.key+" or, to use a Temporal server that is already up: runtender worker")
		}
		_ = listener.Close()
	}
	return nil
}

func (a *app) startTemporal(ctx context.Context, s devServer, options client.Options) (stop func(), err error) {
	program, err := exec.LookPath("temporal")
	if err != nil {
		a.stepf("temporal is not on PATH, so it is downloaded to %s unless it is already there", s.dir)
	}
	output, err := os.Create(filepath.Join(s.dir, "temporal.log"))
	if err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	}
	defer output.Close()
	// Interrupted, the SDK would leave a server that has just started running.
	server, err := testsuite.StartDevServer(context.WithoutCancel(ctx), testsuite.DevServerOptions{
		ExistingPath: program, CachedDownload: testsuite.CachedDownload{DestDir: s.dir}, ClientOptions: &options,
		DBFilename: filepath.Join(s.dir, "temporal.db"), EnableUI: true, UIPort: strconv.Itoa(int(s.uiPort)),
		ExtraArgs: devServerArgs(), LogLevel: "error", Stdout: output, Stderr: output,
	})
	if err != nil {
		return nil, withHint(fmt.Errorf("starting Temporal: %w", err), "see "+output.Name()+", or install the Temporal CLI: https://docs.temporal.io/cli")
	}
	return func() {
		server.Client().Close()
		if err := server.Stop(); err != nil {
			a.warnf("stopping Temporal: %v", err)
		}
	}, nil
}

// devServerArgs spare the server work that one machine does not need. It caches the search
// attributes, as a production server does, and so must have them from the start.
// test/rig repeats these, as it may import nothing from here.
func devServerArgs() []string {
	var args []string
	for _, pragma := range []string{"journal_mode=WAL", "synchronous=NORMAL", "wal_autocheckpoint=20000", "cache_size=-65536", "temp_store=MEMORY"} {
		args = append(args, "--sqlite-pragma="+pragma)
	}
	for _, setting := range []string{
		"matching.numTaskqueueReadPartitions=1", "matching.numTaskqueueWritePartitions=1", "system.forceSearchAttributesCacheRefreshOnRead=false",
	} {
		args = append(args, "--dynamic-config-value="+setting)
	}
	for _, name := range wire.SearchAttributes() {
		args = append(args, "--search-attribute="+name+"=Keyword")
	}
	return args
}

// dataDir is where dev keeps its data unless told otherwise.
func (a *app) dataDir() string {
	home := cmp.Or(a.env.get("HOME"), a.env.get("USERPROFILE"))
	return filepath.Join(cmp.Or(a.env.get("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "runtender")
}

// storeOfDev returns the URL of dev's default store if dev's default server is the one in use,
// so that the two work together with no settings. Otherwise it returns "".
func (a *app) storeOfDev() string {
	if options, err := a.temporalOptions(); err != nil || options.HostPort != client.DefaultHostPort {
		return ""
	}
	if _, err := os.Stat(filepath.Join(a.dataDir(), "store")); err != nil {
		return ""
	}
	return devStore(a.dataDir())
}

func devStore(dir string) string {
	path := "/" + strings.TrimPrefix(filepath.ToSlash(filepath.Join(dir, "store")), "/")
	return (&url.URL{Scheme: "file", Path: path}).String()
}

func address(port uint16) string { return net.JoinHostPort(loopback, strconv.Itoa(int(port))) }
