// Package devserver starts the local Temporal server of runtender dev.
package devserver

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"go.temporal.io/api/namespace/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/testsuite"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/runtender/runtender/internal/display"
	"github.com/runtender/runtender/internal/exit"
	"github.com/runtender/runtender/internal/wire"
)

// The default ports, which are those of Temporal's own CLI.
const (
	DefaultPort   = 7233
	DefaultUIPort = 8233
)

// Server is a server on loopback that is yet to be started.
type Server struct {
	// Dir holds its database and its log.
	Dir          string
	Port, UIPort uint16
}

// Address is where its clients connect.
func (s Server) Address() string { return onLoopback(s.Port) }

// UIAddress is where a browser does.
func (s Server) UIAddress() string { return onLoopback(s.UIPort) }

func onLoopback(port uint16) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))) }

// CheckPorts keeps dev from taking somebody else's server for its own.
func (s Server) CheckPorts(ctx context.Context) error {
	if s.Port == 0 || s.UIPort == 0 || s.Port == s.UIPort {
		return exit.Usagef("--port and --ui-port must be two different ports, from 1 to 65535")
	}
	return cmp.Or(checkFree(ctx, "--port", s.Address()), checkFree(ctx, "--ui-port", s.UIAddress()))
}

func checkFree(ctx context.Context, flag, address string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return exit.WithHint(err, "choose another "+flag+" or, to use a Temporal server that is already up: runtender worker")
	}
	return listener.Close()
}

// Start runs the temporal program on PATH, or else downloads one, and returns once it answers.
func (s Server) Start(ctx context.Context, options client.Options, printer *display.Printer) (stop func(), err error) {
	program, err := exec.LookPath("temporal")
	if err != nil {
		printer.Stepf("temporal is not on PATH, so it is downloaded to %s unless it is already there", s.Dir)
	}
	output, err := os.Create(filepath.Join(s.Dir, "temporal.log"))
	if err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	}
	defer output.Close()
	// Interrupted, the SDK would leave a server that has just started running.
	server, err := testsuite.StartDevServer(context.WithoutCancel(ctx), testsuite.DevServerOptions{
		ExistingPath: program, CachedDownload: testsuite.CachedDownload{DestDir: s.Dir}, ClientOptions: &options,
		DBFilename: filepath.Join(s.Dir, "temporal.db"), EnableUI: true, UIPort: strconv.Itoa(int(s.UIPort)),
		ExtraArgs: Args(), LogLevel: "error", Stdout: output, Stderr: output,
	})
	if err != nil {
		return nil, exit.WithHint(fmt.Errorf("starting Temporal: %w", err), "see "+output.Name()+", or install the Temporal CLI: https://docs.temporal.io/cli")
	}
	if err := lengthenRetention(ctx, server.Client(), options.Namespace); err != nil {
		printer.Warnf("Temporal may keep closed runs for only a day: %v", err)
	}
	return func() {
		server.Client().Close()
		if err := server.Stop(); err != nil {
			printer.Warnf("stopping Temporal: %v", err)
		}
	}, nil
}

// retention is how long closed runs are kept. The server's default is one day, and no flag changes it.
const retention = 30 * 24 * time.Hour

// lengthenRetention raises the namespace's retention to ours, unless the user has set a longer one.
func lengthenRetention(ctx context.Context, temporal client.Client, name string) error {
	service := temporal.WorkflowService()
	described, err := service.DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: name})
	if err != nil || described.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration() >= retention {
		return err
	}
	_, err = service.UpdateNamespace(ctx, &workflowservice.UpdateNamespaceRequest{
		Namespace: name, Config: &namespace.NamespaceConfig{WorkflowExecutionRetentionTtl: durationpb.New(retention)},
	})
	return err
}

// Args spare the server work that one machine does not need. It caches the search
// attributes, as a production server does, and so must have them from the start.
// test/rig repeats these, as it may import nothing from here.
func Args() []string {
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
