package clients

import (
	"path/filepath"
	"slices"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
)

// connect returns what "toolgate connect" prints for an agent.
func (g *gateway) connect(args ...string) string {
	g.t.Helper()
	return g.Shell.MustRun(slices.Concat([]string{"connect"}, args, []string{"--url", g.front})...)
}

func (c *claude) connectTo(g *gateway, flags ...string) {
	c.t.Helper()
	c.write(filepath.Join(c.home, ".claude", "settings.json"), g.connect(append([]string{"claude"}, flags...)...))
	c.set("ANTHROPIC_AUTH_TOKEN=" + g.Key)
}

func (c *codex) connectTo(g *gateway, flags ...string) {
	c.t.Helper()
	c.configure(g, g.connect(append([]string{"codex"}, flags...)...))
}

func TestPrintedSettingsWorkAsTheyAre(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		pairing
		flags []string
	}{
		{claudeOnClaude, nil},
		{claudeOnGLM, []string{"--model", claudeOnGLM.model}},
		{codexOnGPT, nil},
		{codexOnGLM, []string{"--model", codexOnGLM.model}},
	} {
		subtest(t, tt.String(), func(t *testing.T) {
			a := tt.newAgent(t)
			g := start(t, tt.model, tt.route, gt.Options{})
			a.connectTo(g, tt.flags...)
			converse(t, g, a)
			wantContains(t, "the agent's history, after live streaming,", g.requests(3)[2], progress)
			for _, name := range []string{"parallel_search", "parallel_research", "web_search", "web_fetch"} {
				wantEqual(t, name+" is offered", slices.Contains(g.Turn(0).ToolNames(), name), true)
			}
		})
	}
	subtest(t, "claude_from_a_shell", func(t *testing.T) {
		c := newClaude(t)
		g := start(t, claudeOnClaude.model, toClaude, gt.Options{})
		g.Script(turn(search()), says(answer))
		c.set("TM_API_KEY=" + g.Key)
		c.run("sh", "-c", g.connect("claude", "--shell")+"\n"+`exec "$@"`, "sh", c.program, "-p", question).wantAnswer(t, answer)
		g.wantBill(1, 2*turnCost)
	})
}
