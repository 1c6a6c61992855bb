// Package upstream makes the HTTP calls to the vendors behind the tools.
package upstream

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/tool"
)

const maxReply = 8 << 20

// ErrUnreadable is a successful reply that is not in the vendor's documented form.
var ErrUnreadable = errors.New("the vendor's reply is not in the expected form")

// Account is the operator's access to one vendor.
type Account struct {
	BaseURL   string
	APIKey    string
	PerMinute int               // calls for each organization; 0 for no limit
	Transport http.RoundTripper // nil for the default
}

// State is the state of a tool that needs this account's key.
func (a Account) State() tool.State {
	if a.APIKey == "" {
		return tool.KeyMissing
	}
	return tool.On
}

// Request is a call to a vendor: a POST if it has a body, or else a GET.
type Request struct {
	Path   string // with its query string
	Header http.Header
	Body   any
}

// StatusError is a reply other than a 200.
type StatusError int

func (e StatusError) Error() string {
	text := fmt.Sprintf("the vendor answered %d", int(e))
	switch e {
	case http.StatusUnauthorized:
		return text + ": check the key"
	case http.StatusPaymentRequired:
		return text + ": the account there is out of credit"
	}
	return text
}

// Do sends the request and decodes a JSON reply into reply. It follows no
// redirect, which would carry the key elsewhere. Vendors have no idempotency
// keys, so it tries again only after a rate limit, once, when told how long to
// wait. Its errors hold nothing that was sent or received.
func (a Account) Do(ctx context.Context, request Request, reply any) error {
	status, header, body, err := a.send(ctx, request)
	if status == http.StatusTooManyRequests {
		if wait, ok := retryAfter(ctx, header); ok {
			select {
			case <-time.After(wait):
				status, _, body, err = a.send(ctx, request)
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	switch {
	case err != nil:
		return Scrub(ctx, err)
	case status != http.StatusOK:
		return StatusError(status)
	case len(body) > maxReply:
		return fmt.Errorf("the vendor's reply is over %d MB", maxReply>>20)
	case rawjson.Unmarshal(body, reply) != nil:
		return ErrUnreadable
	}
	return nil
}

func (a Account) send(ctx context.Context, request Request) (int, http.Header, []byte, error) {
	method, content := http.MethodGet, io.Reader(nil)
	if request.Body != nil {
		method, content = http.MethodPost, strings.NewReader(tool.Encode(request.Body))
	}
	out, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(a.BaseURL, "/")+request.Path, content)
	if err != nil {
		return 0, nil, nil, err
	}
	for name, values := range request.Header {
		out.Header[name] = values
	}
	out.Header.Set("Accept", "application/json")
	out.Header.Set("User-Agent", "toolgate")
	if content != nil {
		out.Header.Set("Content-Type", "application/json")
	}
	response, err := NoRedirects(a.Transport).Do(out)
	if err != nil {
		return 0, nil, nil, err
	}
	defer response.Body.Close()
	body := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), maxReply)+bytes.MinRead))
	_, err = body.ReadFrom(io.LimitReader(response.Body, maxReply+1))
	return response.StatusCode, response.Header, body.Bytes(), err
}

// NoRedirects is a client that treats a redirect as the reply.
func NoRedirects(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// retryAfter gives the wait that a 429 asks for, if that leaves at least as long
// again for the call itself.
func retryAfter(ctx context.Context, header http.Header) (time.Duration, bool) {
	deadline, limited := ctx.Deadline()
	if !limited || header.Get("X-Should-Retry") == "false" {
		return 0, false
	}
	var wait time.Duration
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 16); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		wait = time.Until(at)
	} else {
		return 0, false
	}
	return wait, wait <= time.Until(deadline)/2
}

// Scrub gives the kind of a network failure without its details, which can
// quote a URL or the bytes received.
func Scrub(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the host name could not be resolved")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the server's certificate is not trusted")
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return errors.New("no connection could be made")
	}
	if bad, ok := errors.AsType[*url.Error](err); ok && bad.Op == "parse" {
		return errors.New("the address is not a valid URL")
	}
	return errors.New("the connection broke, or the reply was not understood")
}
