package gateway_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/gateway"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, settings string) (g *gateway.Gateway, address string) {
	t.Helper()
	data := t.TempDir()
	cfg := must(config.Parse([]byte(settings), func(name string) string { return map[string]string{"XDG_DATA_HOME": data}[name] }))
	g = must(gateway.New(t.Context(), cfg, gateway.Options{}))
	listener, served := must(net.Listen("tcp", "127.0.0.1:0")), make(chan error)
	ctx, stop := context.WithCancel(context.Background())
	go func() { served <- g.Serve(ctx, listener) }()
	t.Cleanup(func() {
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
		if err := g.Close(); err != nil {
			t.Error(err)
		}
	})
	return g, listener.Addr().String()
}

type reply struct {
	status      int
	id, body    string
	httpVersion int
}

func get(t *testing.T, transport http.RoundTripper, url, token string) reply {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
	request.Header.Set("Authorization", "bearer "+token)
	response, err := transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return reply{response.StatusCode, response.Header.Get("X-Request-Id"), string(must(io.ReadAll(response.Body))), response.ProtoMajor}
}

func TestRoutes(t *testing.T) {
	const token = "a-long-enough-admin-token"
	g, guarded := start(t, "admin: {token: "+token+"}")
	_, tokenless := start(t, "")
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	g.ServeMetrics(listener)
	private := listener.Addr().String()
	for _, tt := range []struct {
		address, path, token string
		status               int
		body                 string
	}{
		{guarded, "/healthz", "", 200, "ok"},
		{guarded, "/readyz", "", 200, "ok"},
		{guarded, "/v1/models", token, 401, "invalid_api_key"},
		{guarded, "/admin/v1/orgs", token, 200, "[]"},
		{guarded, "/metrics", token, 200, "toolgate_requests_total"},
		{guarded, "/metrics", "wrong", 401, "admin token"},
		{guarded, "/debug/pprof/", token, 404, "<html"},
		{tokenless, "/metrics", "", 404, "metrics.listen"},
		{private, "/metrics", "", 200, "toolgate_request_log_dropped_total"},
		{private, "/debug/pprof/", "", 200, "goroutine"},
		{private, "/admin/v1/orgs", token, 404, ""},
	} {
		got := get(t, http.DefaultTransport, "http://"+tt.address+tt.path, tt.token)
		if got.status != tt.status || !strings.Contains(got.body, tt.body) || got.id == "" && tt.address != private {
			t.Errorf("%s gave %d, id %q, %.200s; want %d with %q", tt.path, got.status, got.id, got.body, tt.status, tt.body)
		}
	}
	if got := get(t, http.DefaultTransport, "http://"+guarded+"/healthz", strings.Repeat("x", 80<<10)); got.status != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("an 80 KB header gave %d", got.status)
	}
}

func TestAliveButNotReadyWithoutTheDatabase(t *testing.T) {
	g, address := start(t, "")
	working := g.DB
	closed, _ := start(t, "")
	if err := closed.Close(); err != nil {
		t.Fatal(err)
	}
	g.DB = closed.DB
	defer func() { g.DB = working }()
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 503} {
		if got := get(t, http.DefaultTransport, "http://"+address+path, ""); got.status != want {
			t.Errorf("%s gave %d, want %d", path, got.status, want)
		}
	}
}

func TestTLS(t *testing.T) {
	// httptest has a certificate for loopback, and a client that trusts it.
	lender := httptest.NewUnstartedServer(nil)
	lender.EnableHTTP2 = true
	lender.StartTLS()
	defer lender.Close()
	pair := lender.TLS.Certificates[0]
	file := filepath.Join(t.TempDir(), "both.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})...)
	if err := os.WriteFile(file, text, 0o600); err != nil {
		t.Fatal(err)
	}
	_, address := start(t, fmt.Sprintf("tls: {cert_file: %q, key_file: %[1]q}", file))
	if got := get(t, lender.Client().Transport, "https://"+address+"/healthz", ""); got.status != http.StatusOK || got.httpVersion != 2 {
		t.Errorf("got %+v, want 200 over HTTP/2", got)
	}
}
