package clients

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

// agent is a coding agent, run headless. Each prompt is a new process.
type agent interface {
	pointAt(*gateway, headers)
	connectTo(g *gateway, flags ...string) // with the settings that the gateway prints
	shows(text string) <-chan struct{}
	ask(prompt string, flags ...string) outcome
	resume(prompt string) outcome
	// ownCall is a call of one of the agent's own tools, and what its result holds.
	ownCall() (call modelsim.Part, name, result string)
}

// headers are what an agent is set to send. An empty one is left out.
type headers struct{ tools, stream string }

var (
	withTako = headers{tools: "tako:search"}
	liveTako = headers{tools: "tako:search", stream: "live"}
)

func (h headers) join(format, separator string) string {
	var all []string
	for _, header := range [][2]string{{"x-tm-tools", h.tools}, {"x-tm-stream", h.stream}} {
		if header[1] != "" {
			all = append(all, fmt.Sprintf(format, header[0], header[1]))
		}
	}
	return strings.Join(all, separator)
}

// subtest runs test in parallel with its siblings.
func subtest(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}

// eachStream runs test with Tako on, in the default and in live streaming.
func eachStream(t *testing.T, name string, test func(*testing.T, headers)) {
	subtest(t, name+"/default", func(t *testing.T) { test(t, withTako) })
	subtest(t, name+"/live", func(t *testing.T) { test(t, liveTako) })
}

// pairing is an agent, the name it calls its model by, and where that model runs.
type pairing struct{ agent, model, route string }

var (
	claudeOnClaude = pairing{"claude", "claude-sonnet-5-5", toClaude}
	claudeOnGLM    = pairing{"claude", "z-ai/glm-5.3", toGLM}
	claudeOnGPT    = pairing{"claude", "gpt-6-luna", toGPT}

	// Codex shapes its request by the model's name: a current GPT model gets its
	// tools in an additional_tools item, and an unknown one in tools.
	codexOnGPT    = pairing{"codex", currentGPT, toGPT}
	codexOnGLM    = pairing{"codex", "z-ai/glm-5.3", toGLM}
	codexOnClaude = pairing{"codex", "claude-sonnet-5-5", toClaude}
)

const currentGPT = "gpt-6-luna"

func (p pairing) String() string {
	protocol, _, _ := strings.Cut(p.route, "/")
	return p.agent + "_as_" + filepath.Base(p.model) + "_over_" + protocol
}

func (p pairing) newAgent(t *testing.T) agent {
	t.Helper()
	if p.agent == "claude" {
		return newClaude(t)
	}
	return newCodex(t)
}

func (p pairing) start(t *testing.T, h headers, options gt.Options) (*gateway, agent) {
	t.Helper()
	a := p.newAgent(t)
	g := start(t, p.model, p.route, options)
	a.pointAt(g, h)
	return g, a
}

func agentProgram(t *testing.T, pattern string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("the agents are slow to start")
	}
	return installed(t, pattern)
}

type claude struct {
	*desk
	program string
}

func newClaude(t *testing.T) *claude {
	t.Helper()
	c := &claude{program: agentProgram(t, "@anthropic-ai/claude-code-*/claude*"), desk: newDesk(t)}
	c.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	return c
}

func (c *claude) pointAt(g *gateway, h headers) {
	c.set("ANTHROPIC_BASE_URL="+g.front, "ANTHROPIC_AUTH_TOKEN="+g.Key, "ANTHROPIC_MODEL="+g.model,
		"ANTHROPIC_CUSTOM_HEADERS="+h.join("%s: %s", "\n"))
}

func (c *claude) ask(prompt string, flags ...string) outcome {
	c.t.Helper()
	return c.run(c.program, append([]string{"-p", prompt}, flags...)...)
}

func (c *claude) resume(prompt string) outcome {
	c.t.Helper()
	return c.ask(prompt, "--continue")
}

func (c *claude) ownCall() (call modelsim.Part, name, result string) {
	path := c.put("notes.txt", "The target is 2%.\n")
	return modelsim.Call("Read", fmt.Sprintf(`{"file_path":%q}`, path)), "Read", "The target is 2%."
}

type codex struct {
	*desk
	program, model string
}

func newCodex(t *testing.T) *codex {
	t.Helper()
	return &codex{program: agentProgram(t, "@openai/codex-*/vendor/*/bin/codex"), desk: newDesk(t)}
}

func (c *codex) configure(g *gateway, settings string) {
	c.model = g.model
	c.set("TM_API_KEY=" + g.Key)
	c.write(filepath.Join(c.home, ".codex", "config.toml"), settings)
}

func (c *codex) pointAt(g *gateway, h headers) {
	c.configure(g, fmt.Sprintf(`model = %q
model_provider = "gateway"

[model_providers.gateway]
name = "gateway"
base_url = %q
env_key = "TM_API_KEY"
wire_api = "responses"
http_headers = { %s }
`, g.model, g.front+"/v1", h.join("%q = %q", ", ")))
}

// offline turns off what Codex would ask of its maker's servers.
var offline = []string{"-c", "analytics.enabled=false", "-c", "check_for_update_on_startup=false", "--disable", "plugins", "--disable", "apps"}

func (c *codex) ask(prompt string, flags ...string) outcome {
	c.t.Helper()
	return c.run(c.program, slices.Concat([]string{"exec", "--skip-git-repo-check"}, offline, flags, []string{prompt})...)
}

func (c *codex) resume(prompt string) outcome {
	c.t.Helper()
	return c.ask(prompt, "resume", "--last")
}

// ownCall starts no command, since not every machine can run Codex's sandbox.
func (c *codex) ownCall() (call modelsim.Part, name, result string) {
	if c.model != currentGPT {
		return modelsim.Call("get_goal", "{}"), "get_goal", `"goal":null`
	}
	return modelsim.CustomCall("exec", `text("product " + 6 * 7)`), "exec", "product 42"
}
