package durability

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

// certify writes a new certificate for loopback into dir. It returns the
// configuration that names it, and a pool that trusts nothing else.
func certify(t *testing.T, dir string) (config string, trusted *x509.CertPool) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)

	certFile, keyFile := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	public := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	must(t, os.WriteFile(certFile, public, 0o600))
	must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}), 0o600))
	trusted = x509.NewCertPool()
	trusted.AppendCertsFromPEM(public)
	return fmt.Sprintf("tls: {cert_file: %q, key_file: %q}\n", certFile, keyFile), trusted
}

// overTLS returns a client that makes a connection for each request, and speaks one version of HTTP.
func overTLS(t *testing.T, c gt.Client, trusted *x509.CertPool, version int) gt.Client {
	transport := &http.Transport{
		DialContext: c.HTTP.Transport.(*http.Transport).DialContext, TLSClientConfig: &tls.Config{RootCAs: trusted},
		Protocols: new(http.Protocols), DisableKeepAlives: true,
	}
	transport.Protocols.SetHTTP1(version == 1)
	transport.Protocols.SetHTTP2(version == 2)
	t.Cleanup(transport.CloseIdleConnections)
	c.HTTP, c.URL = &http.Client{Transport: transport}, strings.Replace(c.URL, "http:", "https:", 1)
	return c
}

func TestTLS(t *testing.T) {
	t.Parallel()
	config, trusted := certify(t, t.TempDir())
	p := gt.StartProcess(t, gt.Options{Config: config})
	p.Model.Handle(searchOnce)
	for version := 1; version <= 2; version++ {
		c := overTLS(t, p.Client, trusted, version)
		checkBilled(t, p.Gateway, []*gt.Response{c.Send(mixed(0)).OK(), c.Send(mixed(18)).OK()})
		if trailer := c.Ask(mixed(13)).Trailer.Get("X-Tm-Server-Tools"); trailer != "tako_search=1" {
			t.Errorf("over HTTP/%d the trailer is %q", version, trailer)
		}
	}
	plain := p.Client
	plain.URL = strings.Replace(p.URL, "https:", "http:", 1)
	wantStatus(t, plain.Get("/v1/key"), http.StatusBadRequest)
}

func TestARenewedCertificateNeedsNoRestart(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		config, old := certify(t, dir)
		gw := gt.Start(t, gt.Options{InMemory: true, Config: config})
		must(t, os.WriteFile(filepath.Join(dir, "key.pem"), nil, 0o600))
		time.Sleep(time.Minute)
		overTLS(t, gw.Client, old, 1).Get("/healthz").OK()

		_, renewed := certify(t, dir)
		time.Sleep(time.Minute)
		overTLS(t, gw.Client, renewed, 1).Get("/healthz").OK()
	})
}

// A model may think for minutes between two events, which is no fault of the client's.
func TestAQuietStreamOutlivesTheLimitOnAStalledClient(t *testing.T) {
	t.Parallel()
	for version := 1; version <= 2; version++ {
		t.Run(fmt.Sprint("HTTP", version), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				config, trusted := certify(t, t.TempDir())
				gw := gt.Start(t, gt.Options{InMemory: true, Config: config})
				c := overTLS(t, gw.Client, trusted, version)
				for _, model := range []string{"chat-model", "messages-model"} {
					gw.Script(modelsim.Answers(modelsim.Text("Prices "), modelsim.Pause(90*time.Second), modelsim.Text("rose.")))
					if text := c.Ask(gt.Request{Model: model, Stream: true}).Text; text != "Prices rose." {
						t.Errorf("%s answered %q", model, text)
					}
				}
			})
		})
	}
}

func TestTheProxyVariables(t *testing.T) {
	t.Parallel()
	upstreams := http.NewServeMux()
	upstreams.Handle("/v1/", modelsim.New(modelsim.Options{}))
	upstreams.Handle("/tako/", http.StripPrefix("/tako", vendorsim.Tako(vendorsim.Options{})))
	upstream := httptest.NewServer(upstreams)
	t.Cleanup(upstream.Close)
	// Go never sends 127.0.0.1 through a proxy. This is the same server by another address.
	address := strings.Replace(upstream.Listener.Addr().String(), "127.0.0.1", "0.0.0.0", 1)

	const user = "proxy-user:proxy-password"
	var seen gt.Output
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") == "Basic "+base64.StdEncoding.EncodeToString([]byte(user)) {
			fmt.Fprintln(&seen, r.Method, r.RequestURI)
		}
		if r.Method == http.MethodConnect {
			http.Error(w, "no tunnels", http.StatusForbidden)
			return
		}
		upstreams.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	proxyURL := "http://" + user + "@" + proxy.Listener.Addr().String()

	p := gt.StartProcess(t, gt.Options{Config: strings.ReplaceAll(`
providers: {chat: {base_url: "http://ADDRESS/v1"}, messages: {base_url: "https://ADDRESS/v1"}}
vendors: {tako: {base_url: "http://ADDRESS/tako", api_key: key}}`, "ADDRESS", address)})
	restartWith(p, "HTTP_PROXY="+proxyURL, "https_proxy="+proxyURL)
	p.Ask(search)
	refused := p.Send(gt.Request{Surface: gt.Messages})
	wantStatus(t, refused, http.StatusBadGateway)
	proxied := seen.String()
	for _, want := range []string{"POST http://" + address + "/v1/chat/completions", "POST http://" + address + "/tako/", "CONNECT " + address} {
		if !strings.Contains(proxied, want) {
			t.Errorf("the proxy did not see %s, only:\n%s", want, proxied)
		}
	}
	gt.Eventually(t, "the failure's log line", func() bool { return strings.Contains(p.Log.String(), refused.Header.Get("X-Request-Id")) })
	if strings.Contains(p.Log.String()+refused.Body, "proxy-password") {
		t.Error("the proxy's password was shown")
	}

	restartWith(p, "NO_PROXY="+address)
	if p.Ask(search); seen.String() != proxied {
		t.Errorf("NO_PROXY was ignored:\n%s", &seen)
	}
}
