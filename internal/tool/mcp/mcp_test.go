package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/tooltest"
)

// The test binary is also the local command.
func TestMain(m *testing.M) {
	if os.Getenv("BE_MCP_SERVER") != "" {
		_ = notesServer().Run(context.Background(), &sdk.StdioTransport{})
		return
	}
	os.Exit(m.Run())
}

type input struct {
	Text string `json:"text,omitempty"`
}

// notesServer serves one session, and remembers what it is told.
func notesServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "notes", Version: "1"}, nil)
	add := func(name string, run func(context.Context, string) (string, error)) {
		sdk.AddTool(server, &sdk.Tool{Name: name}, func(ctx context.Context, _ *sdk.CallToolRequest, in input) (*sdk.CallToolResult, any, error) {
			text, err := run(ctx, in.Text)
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, err
		})
	}
	var notes string
	add("note", func(_ context.Context, text string) (string, error) { notes += text; return notes, nil })
	add("echo", func(_ context.Context, text string) (string, error) { return text, nil })
	add("fail", func(context.Context, string) (string, error) { return "", errors.New("no such note") })
	add("env", func(_ context.Context, name string) (string, error) { return os.Getenv(name), nil })
	add("hang", func(ctx context.Context, _ string) (string, error) { <-ctx.Done(); return "", ctx.Err() })
	add("exit", func(_ context.Context, dir string) (string, error) {
		_, _ = os.MkdirTemp(dir, "") // a mark of each run
		os.Exit(1)
		return "", nil
	})
	return server
}

// remote is a server over HTTP that can be restarted, or taken down.
type remote struct {
	handler  atomic.Pointer[sdk.StreamableHTTPHandler]
	requests atomic.Int64
}

func (r *remote) restart() {
	r.handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return notesServer() }, nil))
}

func overHTTP(t *testing.T) (*remote, Options) {
	r := new(remote)
	r.restart()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		switch handler := r.handler.Load(); {
		case handler == nil:
			w.WriteHeader(http.StatusBadGateway)
		case request.Header.Get("Authorization") != "Bearer secret":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			handler.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(server.Close)
	return r, Options{URL: server.URL, Headers: map[string]string{"Authorization": "Bearer secret"}}
}

func asCommand() Options {
	return Options{Command: []string{os.Args[0]}, Env: map[string]string{"BE_MCP_SERVER": "yes", "GORACE": "atexit_sleep_ms=0"}}
}

func start(t *testing.T, options Options) *tool.Registry {
	options.Name, options.Price, options.Timeout = "notes", 2_000_000, time.Minute
	server := New(options)
	t.Cleanup(server.Close)
	return tool.NewRegistry(server.Tool())
}

func functions(t *testing.T, registry *tool.Registry, org string) (map[string]tool.Function, *llm.Error) {
	asked, _ := registry.Ask([]string{"MCP:Notes"}, nil)
	uses, err := registry.Configure(t.Context(), asked, org)
	if err != nil {
		return nil, err
	}
	byTool := map[string]tool.Function{}
	for _, function := range uses[0].Functions {
		byTool[strings.TrimPrefix(function.Name, uses[0].Name+"_")] = function
	}
	return byTool, nil
}

func mustList(t *testing.T, registry *tool.Registry, org string) map[string]tool.Function {
	t.Helper()
	byTool, err := functions(t, registry, org)
	if err != nil {
		t.Fatal(err)
	}
	return byTool
}

func say(t *testing.T, function tool.Function, text string) string {
	t.Helper()
	return gjson.Get(tooltest.Call(t, function, tool.Encode(input{text})).JSON, "content").Str
}

func TestBothTransports(t *testing.T) {
	_, overWeb := overHTTP(t)
	for name, options := range map[string]Options{"http": overWeb, "command": asCommand()} {
		t.Run(name, func(t *testing.T) {
			options.Tools, options.Organizations = []string{"echo", "fail", "hang", "note"}, []string{"acme", "globex"}
			registry := start(t, options)
			tools := mustList(t, registry, "acme")
			if len(tools) != 4 || tools["echo"].Name != "mcp_notes_echo" || gjson.Get(tools["echo"].Schema, "properties.text.type").Str != "string" {
				t.Fatalf("the functions are %+v", tools)
			}
			if result := tooltest.Call(t, tools["echo"], `{"text":"a<b"}`); result.JSON != `{"content":"a<b"}` || result.Fee.String() != "0.002" {
				t.Errorf("echo gave %+v", result)
			}
			if long := tooltest.Call(t, tools["echo"], tool.Encode(input{strings.Repeat("語", 9000)})); !gjson.Get(long.JSON, "truncated").Bool() {
				t.Error("a long result is not marked as cut")
			}
			for _, tt := range []struct{ tool, arguments, want string }{{"fail", "", "no such note"}, {"echo", `{"text":5}`, "text"}} {
				result, err := tooltest.Run(t, tooltest.Plan(t, tools[tt.tool], tt.arguments).Attempts[0])
				if refusal, ok := errors.AsType[*tool.Refusal](err); !ok || !strings.Contains(refusal.Text, tt.want) || result.Fee != 0 {
					t.Errorf("%s(%s) gave %+v, %#v", tt.tool, tt.arguments, result, err)
				}
			}

			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			if _, err := tooltest.Plan(t, tools["hang"], "{}").Attempts[0].Run(ctx); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("a call that hangs gave %v", err)
			}

			say(t, tools["note"], "acme's ")
			if own, other := say(t, tools["note"], "plan"), say(t, mustList(t, registry, "globex")["note"], "hello"); own != "acme's plan" || other != "hello" {
				t.Errorf("the two organizations' sessions hold %q and %q", own, other)
			}
			_, refused := functions(t, registry, "initech")
			_, absent := functions(t, tool.NewRegistry(), "initech")
			if refused == nil || *refused != *absent || len(registry.List("initech")) != 0 {
				t.Errorf("another organization gets %v, and not what it would if there were no such server", refused)
			}
		})
	}
}

func TestConnectsOnceAndWhenNeeded(t *testing.T) {
	server, options := overHTTP(t)
	registry := start(t, options)
	if registry.List(""); server.requests.Load() != 0 {
		t.Fatal("the server was reached before any request named it")
	}
	var requests sync.WaitGroup
	for range 8 {
		requests.Go(func() { _, _ = functions(t, registry, "acme") })
	}
	requests.Wait()
	shared := server.requests.Load()
	mustList(t, registry, "acme")
	mustList(t, registry, "globex")
	if alone := server.requests.Load() - shared; alone != shared {
		t.Errorf("eight requests at once took %d exchanges; a later one and a new session took %d", shared, alone)
	}
}

func TestOutlivesAServerThatRestarts(t *testing.T) {
	server, options := overHTTP(t)
	registry := start(t, options)
	server.handler.Store(nil)
	if _, err := functions(t, registry, "acme"); err == nil || err.Status != 502 || !strings.Contains(err.Message, "mcp:notes is not available: its server is down") {
		t.Fatalf("a server that is down gave %v", err)
	}
	server.restart()
	note := mustList(t, registry, "acme")["note"]
	say(t, note, "before")
	server.restart()
	if got := say(t, note, "after"); got != "after" {
		t.Errorf("after a restart the notes are %q", got)
	}
}

func TestAnOldListIsAskedForAgain(t *testing.T) {
	offered := notesServer()
	remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return offered }, nil))
	defer remote.Close()
	server := New(Options{Name: "notes", URL: remote.URL, Timeout: time.Minute})
	defer server.Close()
	registry := tool.NewRegistry(server.Tool())
	before := len(mustList(t, registry, "acme"))
	offered.RemoveTools("exit")
	cached := len(mustList(t, registry, "acme"))
	server.linkFor("acme").current.Load().at = time.Now().Add(-listLifetime)
	if after := len(mustList(t, registry, "acme")); cached != before || after != before-1 {
		t.Errorf("there were %d tools, then %d, then %d", before, cached, after)
	}

	server.Close()
	if _, err := functions(t, registry, "acme"); err == nil {
		t.Error("a closed server connected again")
	}
}

func TestCommand(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "the gateway's")
	tools := mustList(t, start(t, asCommand()), "acme")
	for name, want := range map[string]string{"ANTHROPIC_API_KEY": "", "BE_MCP_SERVER": "yes", "PATH": os.Getenv("PATH")} {
		if got := say(t, tools["env"], name); got != want {
			t.Errorf("the command sees %s=%q", name, got)
		}
	}
	marks := t.TempDir()
	_, err := tooltest.Run(t, tooltest.Plan(t, tools["exit"], tool.Encode(input{marks})).Attempts[0])
	if runs, _ := os.ReadDir(marks); err == nil || len(runs) != 1 {
		t.Errorf("a call that ended the process ran %d times, with the error %v", len(runs), err)
	}
	if got := say(t, tools["echo"], "back"); got != "back" {
		t.Errorf("after the process ended, echo gave %q", got)
	}
}

func TestErrorsSayWhatIsWrong(t *testing.T) {
	_, good := overHTTP(t)
	for want, options := range map[string]Options{
		"credentials":          {URL: good.URL + "/?token=secret"},
		"could not be started": {Command: []string{t.TempDir() + "/secret"}},
		"none of the tools":    {URL: good.URL, Headers: good.Headers, Tools: []string{"absent"}},
	} {
		if _, err := functions(t, start(t, options), "acme"); err == nil || !strings.Contains(err.Message, want) || strings.Contains(fmt.Sprint(err, err.Cause), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFunctionNamesAreSafeAndDistinct(t *testing.T) {
	long := strings.Repeat("x", 100)
	var names []string
	for _, name := range []string{"a_b", "a.b", "a/b", "検索", "取得", long + "1", long + "2"} {
		safe := functionName("notes", name)
		if !regexp.MustCompile(`^mcp_notes_[A-Za-z0-9_-]{1,54}$`).MatchString(safe) || slices.Contains(names, safe) || !tool.IsFunction(safe) {
			t.Errorf("%q became %q", name, safe)
		}
		names = append(names, safe)
	}
}

func TestSchemasHaveAPlainRoot(t *testing.T) {
	for schema, want := range map[string]string{
		`null`: `{"type":"object","properties":{}}`,
		`{"$schema":"s","type":"object","required":["a"],"properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{}},"anyOf":[{"properties":{"b":{"type":"string"}}}]}`: `{
			"type":"object","required":["a"],"properties":{"a":{"$ref":"#/$defs/a"},"b":{"type":"string"}},"$defs":{"a":{}}}`,
	} {
		tooltest.EqualJSON(t, schema, portableSchema(gjson.Parse(schema).Value()), want)
	}
}

func TestContentThatIsNotPlainText(t *testing.T) {
	mixed := &sdk.CallToolResult{Content: []sdk.Content{
		&sdk.ImageContent{Data: []byte("pixels")}, &sdk.EmbeddedResource{Resource: &sdk.ResourceContents{Text: "inside"}}, &sdk.ResourceLink{Name: "n", URI: "u"},
	}}
	if got := contentText(mixed); got != "[content that is not text was left out]\ninside\nn: u" {
		t.Errorf("got %q", got)
	}
	if got := contentText(&sdk.CallToolResult{StructuredContent: []int{1}}); got != "[1]" {
		t.Errorf("got %q", got)
	}
}
