package mcp

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolgate/toolgate/internal/tool/upstream"
)

const maxReply = 8 << 20

func (o *Options) transport() sdk.Transport {
	if o.URL != "" {
		// Resuming a broken stream could report a lost session for a call that did run.
		return &sdk.StreamableClientTransport{Endpoint: o.URL, HTTPClient: upstream.NoRedirects(withHeaders{o}), DisableStandaloneSSE: true, MaxRetries: -1}
	}
	// Its standard error is discarded, since it could quote a call's arguments.
	command := exec.Command(o.Command[0], o.Command[1:]...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}
	for name, value := range o.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return &sdk.CommandTransport{Command: command, TerminateDuration: 2 * time.Second}
}

// withHeaders adds the operator's headers to each request, and bounds each reply.
type withHeaders struct{ *Options }

func (w withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range w.Headers {
		request.Header.Set(name, value)
	}
	next := w.Transport
	if next == nil {
		next = http.DefaultTransport
	}
	response, err := next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
		response.Body.Close()
		return nil, errCredentials
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxReply)
	return response, nil
}

var errCredentials = errors.New("its server refused this gateway's credentials")

// scrub says what went wrong without the server's address or its words.
func scrub(ctx context.Context, err error) error {
	_, notFound := errors.AsType[*exec.Error](err)
	_, cannotRun := errors.AsType[*fs.PathError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("its server did not answer in time")
	case errors.Is(err, errCredentials):
		return errCredentials
	case notFound, cannotRun:
		return errors.New("its command could not be started, or stopped at once")
	}
	return errors.New("its server is down, or gave no usable answer")
}
