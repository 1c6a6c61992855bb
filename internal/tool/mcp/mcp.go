// Package mcp offers the Model Context Protocol servers that the operator lists
// as server tools.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/tool"
)

// Options describe a server. It has a URL or a Command.
type Options struct {
	Name string

	URL       string
	Headers   map[string]string
	Transport http.RoundTripper // nil for the default

	Command []string
	Env     map[string]string // with PATH and HOME, all that the command gets

	Tools         []string // those that models may call; nil for all
	Organizations []string // those that may use it; nil for all
	Price         money.Nanos
	Timeout       time.Duration // for a call, and for connecting
}

// Server is one MCP server. It is first reached when a request names it.
type Server struct {
	options Options
	life    context.Context // ends on Close
	end     context.CancelFunc
	closing sync.WaitGroup

	mu    sync.Mutex
	links map[string]*link // by organization, since a session can hold state
}

// New makes no connection and starts no process. The caller must Close the server.
func New(options Options) *Server {
	life, end := context.WithCancel(context.Background())
	return &Server{options: options, life: life, end: end, links: map[string]*link{}}
}

// Close ends every session, and waits for their processes to exit.
func (s *Server) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.closing.Wait()
}

// Tool is the server as mcp:NAME.
func (s *Server) Tool() *tool.Tool {
	info := tool.Info{
		Type:        "mcp:" + s.options.Name,
		State:       tool.On,
		Description: "Every tool of the MCP server " + s.options.Name,
		Price:       "free",
		Params:      []tool.Param{tool.MaxUses(25, 5)},
	}
	if s.options.Tools != nil {
		info.Description = fmt.Sprintf("From the MCP server %s: %s", s.options.Name, strings.Join(s.options.Tools, ", "))
	}
	if s.options.Price > 0 {
		info.Price = fmt.Sprintf("$%s a call", s.options.Price)
	}
	return &tool.Tool{
		Info:          info,
		Organizations: s.options.Organizations,
		Functions: func(ctx context.Context, params tool.Values) ([]tool.Function, error) {
			return s.linkFor(params.Organization).functions(ctx)
		},
	}
}

func (s *Server) linkFor(org string) *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.links[org] == nil {
		s.links[org] = &link{server: s}
	}
	return s.links[org]
}

// plan leaves checking the arguments against their schema to the server.
func (l *link) plan(name, arguments string) (tool.Plan, error) {
	options := &l.server.options
	run := func(ctx context.Context) (tool.Result, error) {
		reply, err := l.call(ctx, name, arguments)
		if wire, ok := errors.AsType[*jsonrpc.Error](err); ok && wire.Code == jsonrpc.CodeInvalidParams {
			return tool.Result{}, &tool.Refusal{Text: wire.Message}
		}
		if err != nil {
			return tool.Result{}, scrub(ctx, err)
		}
		return result(reply, options.Price)
	}
	return tool.Plan{
		Action:   `{"type":"call","server":"` + options.Name + `","tool":` + tool.Encode(name) + `}`,
		Subject:  name,
		Attempts: []tool.Attempt{{Vendor: "mcp", Hold: options.Price, Timeout: options.Timeout, Run: run}},
	}, tool.ReadArguments(arguments).Err()
}

func result(reply *sdk.CallToolResult, price money.Nanos) (tool.Result, error) {
	view := struct {
		Content   string `json:"content"`
		Truncated bool   `json:"truncated,omitempty"`
	}{Content: contentText(reply)}
	if reply.IsError {
		if view.Content == "" {
			view.Content = "the tool reported an error"
		}
		return tool.Result{}, &tool.Refusal{Text: view.Content}
	}
	text, err := tool.Fit(&view, tool.Truncate(&view.Content, &view.Truncated))
	return tool.Result{JSON: text, Fee: price}, err
}

func contentText(reply *sdk.CallToolResult) string {
	if len(reply.Content) == 0 && reply.StructuredContent != nil {
		return tool.Encode(reply.StructuredContent)
	}
	parts := make([]string, len(reply.Content))
	for i, content := range reply.Content {
		parts[i] = "[content that is not text was left out]"
		switch c := content.(type) {
		case *sdk.TextContent:
			parts[i] = c.Text
		case *sdk.ResourceLink:
			parts[i] = c.Name + ": " + c.URI
		case *sdk.EmbeddedResource:
			if c.Resource != nil && c.Resource.Text != "" {
				parts[i] = c.Resource.Text
			}
		}
	}
	return strings.Join(parts, "\n")
}
