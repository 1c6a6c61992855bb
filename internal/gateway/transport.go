package gateway

import (
	"context"
	"net"
	"net/http"
	"time"
)

// DialFunc opens a connection, as [net.Dialer.DialContext] does.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// NewTransport is how providers and vendors are reached. Like any transport it
// follows no redirects, so a key goes only to the address that was configured.
// With a nil dial it uses the network, through the proxy that the standard
// variables name.
func NewTransport(dial DialFunc) *http.Transport {
	transport := &http.Transport{
		ForceAttemptHTTP2:   true,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 4096,
		IdleConnTimeout:     90 * time.Second,
		// A compressed stream arrives in bursts, and costs CPU to read.
		DisableCompression:     true,
		MaxResponseHeaderBytes: 256 << 10,
		// Many requests share an HTTP/2 connection, so a dead one must be found.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
	if dial == nil {
		dial, transport.Proxy = (&net.Dialer{Timeout: 10 * time.Second}).DialContext, http.ProxyFromEnvironment
	}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return bulkConn{conn}, nil
	}
	return transport
}
