package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/runtender/runtender/starter"
)

// temporalOptions reads the configuration that Temporal's own CLI reads, under our flags.
func (a *app) temporalOptions() (client.Options, error) {
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{
		ConfigFileProfile: a.temporalProfile, EnvLookup: a.env, IncludeRemoteCodec: true,
	})
	if err != nil {
		return client.Options{}, usageError(fmt.Errorf("reading Temporal's configuration: %w", err))
	}
	options.HostPort = cmp.Or(a.temporalAddress, options.HostPort, client.DefaultHostPort)
	options.Namespace = cmp.Or(a.temporalNamespace, options.Namespace, client.DefaultNamespace)
	return tuned(options), nil
}

// tuned adds what every connection of ours has, wherever it goes.
func tuned(options client.Options) client.Options {
	options.Logger = log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	connection := &options.ConnectionOptions
	connection.GrpcCompression = &client.GrpcCompressionNone{} // A run's messages are small, and gzip costs both ends CPU.
	connection.DialOptions = append(connection.DialOptions, grpc.WithChainUnaryInterceptor(withoutUnsendableID))
	return options
}

// withoutUnsendableID lets a workflow ID be any text. The SDK copies the ID into a header for
// proxies to route by, and gRPC refuses to send a request whose header is not printable ASCII.
func withoutUnsendableID(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	const header = "temporal-resource-id"
	headers, _ := metadata.FromOutgoingContext(ctx)
	if strings.ContainsFunc(strings.Join(headers.Get(header), ""), func(r rune) bool { return r < ' ' || r > '~' }) {
		headers.Delete(header)
		ctx = metadata.NewOutgoingContext(ctx, headers)
	}
	return invoke(ctx, method, request, reply, conn, options...)
}

// temporal connects to Temporal, or says within seconds why it cannot.
func (a *app) temporal(ctx context.Context) (client.Client, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.dialed != nil {
		return a.dialed, nil
	}
	options, err := a.temporalOptions()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	dialed, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, withHint(fmt.Errorf("cannot reach Temporal at %s: %w", options.HostPort, briefly(err)),
			"check TEMPORAL_ADDRESS and the TLS settings, or start a local server with: runtender dev")
	}
	a.dialed, a.options, a.cleanups = dialed, options, append(a.cleanups, dialed.Close)
	return dialed, nil
}

// runs returns the client for the runs of the task queue.
func (a *app) runs(ctx context.Context) (*starter.Client, error) {
	c, err := a.temporal(ctx)
	if err != nil {
		return nil, err
	}
	return starter.New(c, starter.Options{TaskQueue: a.taskQueue, DataConverter: a.options.DataConverter}), nil
}
