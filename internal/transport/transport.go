// Package transport reaches providers and vendors.
//
// [http.Transport] carries TLS, HTTP/2 and whatever goes through a proxy. For
// plain HTTP it would hand each request to two more goroutines and copy its body
// on the way. So a plain POST runs net/http's own request writer and reply parser
// on the caller's goroutine, over a pooled connection.
package transport

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/http/httpguts"
)

const (
	mostIdle      = 4096 // for each host
	idleLimit     = 90 * time.Second
	largestHeader = 256 << 10
)

// DialFunc opens a connection, as [net.Dialer.DialContext] does.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Transport is an [http.RoundTripper]. It follows no redirects, so a key goes
// only to the address that was configured, and it never sends a POST twice.
type Transport struct {
	standard *http.Transport
	idle     pool
}

// New returns a transport. With a nil dial it uses the network, through the
// proxy that the standard variables name.
func New(dial DialFunc) *Transport {
	standard := &http.Transport{
		DialContext:         dial,
		ForceAttemptHTTP2:   true,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: mostIdle,
		IdleConnTimeout:     idleLimit,
		// A compressed stream arrives in bursts, and costs CPU to read.
		DisableCompression:     true,
		MaxResponseHeaderBytes: largestHeader,
		// Many requests share an HTTP/2 connection, so a dead one must be found.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
	if dial == nil {
		standard.DialContext, standard.Proxy = (&net.Dialer{Timeout: 10 * time.Second}).DialContext, http.ProxyFromEnvironment
	}
	return &Transport{standard: standard}
}

// RoundTrip sends a request, and returns once the reply's header has come.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if !t.isPlainPost(req) {
		return t.standard.RoundTrip(req)
	}
	c, err := t.connect(req)
	if err != nil {
		req.Body.Close()
		return nil, err
	}
	return c.roundTrip(req)
}

// isPlainPost reports whether req posts a body that is in memory straight to an http:// address.
func (t *Transport) isPlainPost(req *http.Request) bool {
	if !canProbe || req.URL.Scheme != "http" || req.Method != http.MethodPost || req.GetBody == nil || req.ContentLength <= 0 {
		return false
	}
	if t.standard.Proxy == nil {
		return true
	}
	proxy, err := t.standard.Proxy(req)
	return proxy == nil && err == nil
}

func (t *Transport) connect(req *http.Request) (*conn, error) {
	ctx, host := req.Context(), req.URL.Host
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if c := t.idle.take(host); c != nil {
		return c, nil
	}
	address, err := httpguts.PunycodeHostPort(net.JoinHostPort(req.URL.Hostname(), cmp.Or(req.URL.Port(), "80")))
	if err != nil {
		return nil, err
	}
	socket, err := t.standard.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return newConn(socket, host, &t.idle), nil
}

// CloseIdleConnections closes the connections that no request is using.
func (t *Transport) CloseIdleConnections() {
	t.standard.CloseIdleConnections()
	t.idle.closeAll()
}
