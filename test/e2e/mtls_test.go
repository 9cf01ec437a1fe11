//go:build e2e

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/runtender/runtender/run"
	"github.com/runtender/runtender/test/harness"
)

func TestWorkerAndCommandLineConnectOverMutualTLS(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	gateway := startGateway(t, e, "tcp", "127.0.0.1:0")
	e = e.With(
		"TEMPORAL_ADDRESS="+gateway.address,
		"TEMPORAL_TLS_SERVER_NAME="+gatewayName,
		"TEMPORAL_TLS_SERVER_CA_CERT_PATH="+gateway.authority.certFile,
		"TEMPORAL_TLS_CLIENT_CERT_PATH="+gateway.client.certFile,
		"TEMPORAL_TLS_CLIENT_KEY_PATH="+gateway.client.keyFile,
		"TEMPORAL_API_KEY="+gatewayKey,
	)
	e.StartWorker()

	status := e.CLI("run", "-o", "json", "--image", harness.Busybox, "--", "true").OK().Status()
	assert.Equal(t, run.Succeeded, status.Phase)
	assert.Positive(t, gateway.served.Load())

	stranger := newIdentity(t, e, "stranger", nil)
	for name, vars := range map[string][]string{
		"a client certificate from another authority is refused": {
			"TEMPORAL_TLS_CLIENT_CERT_PATH=" + stranger.certFile, "TEMPORAL_TLS_CLIENT_KEY_PATH=" + stranger.keyFile,
		},
		"a server from another authority is not trusted": {"TEMPORAL_TLS_SERVER_CA_CERT_PATH=" + stranger.certFile},
		"a wrong API key is refused":                     {"TEMPORAL_API_KEY=wrong"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := e.For(t).With(vars...).CLI("status", status.WorkflowID).Exits(4)
			assert.Contains(t, result.Stderr, "Temporal")
		})
	}
}

const (
	gatewayName = "temporal.test"
	gatewayKey  = "the-api-key"
)

// A gateway stands in front of the sandbox's Temporal, which has no TLS of its own.
// It demands both a client certificate and an API key.
type gateway struct {
	address           string
	authority, client *identity
	// served counts the requests that it let through.
	served atomic.Int64
}

func startGateway(t *testing.T, e *harness.Env, network, address string) *gateway {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), network, address)
	require.NoError(t, err)
	authority := newIdentity(t, e, "authority", nil)
	g := &gateway{address: listener.Addr().String(), authority: authority, client: newIdentity(t, e, "client", authority)}

	quiet := slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: harness.TemporalAddress})
	proxy.Transport, proxy.ErrorLog = transport, quiet

	trusted := x509.NewCertPool()
	trusted.AddCert(authority.cert)
	server := &http.Server{
		TLSConfig: &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: trusted},
		ErrorLog:  quiet,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+gatewayKey {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			g.served.Add(1)
			proxy.ServeHTTP(w, r)
		}),
	}
	own := newIdentity(t, e, gatewayName, authority)
	go func() { _ = server.ServeTLS(listener, own.certFile, own.keyFile) }() // ends with Close
	t.Cleanup(func() {
		assert.NoError(t, server.Close())
		transport.CloseIdleConnections()
	})
	return g
}

// An identity is a key and its certificate, in memory and as PEM files.
type identity struct {
	cert              *x509.Certificate
	key               *ecdsa.PrivateKey
	certFile, keyFile string
}

// newIdentity returns one that the issuer signed or, with no issuer, a new authority.
func newIdentity(t *testing.T, e *harness.Env, name string, issuer *identity) *identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	id := &identity{key: key, cert: &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: issuer == nil, BasicConstraintsValid: true,
	}}
	if issuer == nil {
		issuer = id
	}
	certDER, err := x509.CreateCertificate(rand.Reader, id.cert, issuer.cert, key.Public(), issuer.key)
	require.NoError(t, err)
	id.cert, err = x509.ParseCertificate(certDER)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)

	id.certFile = e.File("tls.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})))
	id.keyFile = e.File("tls.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})))
	return id
}
