// Package connect writes the settings that point a client at a gateway.
package connect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/tool"
)

// Settings describe the gateway to a client.
type Settings struct {
	URL       string   // with no /v1
	Model     string   // empty leaves the choice to the client
	Tools     []string // the types of the server tools to turn on
	Anthropic bool     // the model is Claude over Messages, so Claude Code needs no adjustments
}

// New gives the settings for a model, which may be nil, with every tool that is
// on and that the model can use.
func New(url string, model *catalog.Model, tools []tool.Info) Settings {
	s := Settings{URL: url, Anthropic: true}
	if model != nil {
		route := model.Routes[0]
		s.Model, s.Anthropic = model.Name, route.Quirks.Claude && slices.Contains(route.Provider.Protocols, llm.Messages)
	}
	for _, info := range tools {
		if info.State == tool.On && (model == nil || takesTools(model)) {
			s.Tools = append(s.Tools, info.Type)
		}
	}
	return s
}

func takesTools(model *catalog.Model) bool { return !model.Composite && model.DedicatedTo == "" }

// The models to suggest for each client, best first.
var (
	ForClaude = []string{"claude-sonnet-5-5"}
	ForCodex  = []string{"gpt-6-luna", "claude-sonnet-5-5"}
	ForCurl   = []string{"claude-haiku-4-5", "gpt-6-luna"}

	forAny = []string{"gemini-3.8-flash", "deepseek-flash", "kimi-k3", "glm-5.3", "grok-4.7", "mistral-medium-latest", "openai/gpt-oss-120b", "gpt-oss-120b"}
)

// Pick chooses a model that any organization can use with tools: a preferred
// one if the catalog has it. It gives nil if the catalog lists none.
func Pick(models *catalog.Catalog, preferred []string) *catalog.Model {
	for _, name := range slices.Concat(preferred, forAny) {
		if model := models.Find(name); model != nil && takesTools(model) {
			return model
		}
	}
	if i := slices.IndexFunc(models.List(), takesTools); i >= 0 {
		return models.List()[i]
	}
	return nil
}

// Snippet is text to put in a client's settings file.
type Snippet struct {
	File  string
	Text  string
	Notes []string // what else to do or know, in plain sentences
}

// Claude gives the settings for Claude Code.
func Claude(s Settings) Snippet {
	text, _ := json.MarshalIndent(map[string]map[string]string{"env": claudeVariables(s)}, "", "  ")
	snippet := Snippet{
		File:  "~/.claude/settings.json",
		Text:  string(text) + "\n",
		Notes: []string{"Set ANTHROPIC_AUTH_TOKEN to your toolgate key."},
	}
	if !s.Anthropic {
		snippet.Notes = append(snippet.Notes, "Only Anthropic's API gives the verdicts that auto mode waits for, "+
			"so CLAUDE_CODE_AUTO_MODE_SERVER=0 has Claude Code ask the model instead. Each such check is a billed request.")
	}
	return snippet
}

// ClaudeShell gives the same settings as commands for a POSIX shell, with the
// key taken from TM_API_KEY.
func ClaudeShell(s Settings) string {
	variables := claudeVariables(s)
	var text strings.Builder
	text.WriteString("export ANTHROPIC_AUTH_TOKEN=\"$TM_API_KEY\"\n")
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		fmt.Fprintf(&text, "export %s=%s\n", name, ShellQuote(variables[name]))
	}
	return text.String()
}

func claudeVariables(s Settings) map[string]string {
	headers := "x-tm-stream: live"
	if len(s.Tools) > 0 {
		headers = "x-tm-tools: " + strings.Join(s.Tools, ",") + "\n" + headers
	}
	variables := map[string]string{"ANTHROPIC_BASE_URL": s.URL, "ANTHROPIC_CUSTOM_HEADERS": headers}
	if s.Model != "" {
		variables["ANTHROPIC_MODEL"] = s.Model
	}
	if !s.Anthropic {
		variables["CLAUDE_CODE_AUTO_MODE_SERVER"] = "0"
	}
	// Its side requests name Claude models of its own choosing, which may not be served.
	if s.Model != "" && (!s.Anthropic || !strings.HasPrefix(s.Model, "claude-")) {
		for _, size := range []string{"HAIKU", "SONNET", "OPUS"} {
			variables["ANTHROPIC_DEFAULT_"+size+"_MODEL"] = s.Model
		}
	}
	return variables
}

// Codex gives the settings for Codex.
func Codex(s Settings) Snippet {
	var text strings.Builder
	if s.Model != "" {
		fmt.Fprintf(&text, "model = %s\n", quote(s.Model))
	}
	headers := `"x-tm-stream" = "live"`
	if len(s.Tools) > 0 {
		headers = `"x-tm-tools" = ` + quote(strings.Join(s.Tools, ",")) + ", " + headers
	}
	fmt.Fprintf(&text, `model_provider = "toolgate"

[model_providers.toolgate]
name = "toolgate"
base_url = %s
env_key = "TM_API_KEY"
wire_api = "responses"
http_headers = { %s }
`, quote(s.URL+"/v1"), headers)
	return Snippet{
		File:  "~/.codex/config.toml",
		Text:  text.String(),
		Notes: []string{"Keep the first lines above every [section] of that file.", "Set TM_API_KEY to your toolgate key."},
	}
}

// Curl gives a first request as one line for a POSIX shell. It searches if a
// search tool is on. With no key, it reads TM_API_KEY.
func Curl(s Settings, key string) string {
	question, tools := "Say hello in five words.", ""
	for _, search := range []string{"tako:search", "parallel:search", "web:search"} {
		if slices.Contains(s.Tools, search) {
			question = "How did US CPI inflation change over the last six months?"
			tools = fmt.Sprintf(`, "tools": [{"type": %q}], "tool_choice": {"type": %[1]q}`, search)
			break
		}
	}
	body := fmt.Sprintf(`{"model": %s, "messages": [{"role": "user", "content": %q}]%s}`, quote(s.Model), question, tools)
	return fmt.Sprintf(`curl %s -H "Authorization: Bearer %s" -H "Content-Type: application/json" -d %s`,
		ShellQuote(s.URL+"/v1/chat/completions"), cmp.Or(key, "$TM_API_KEY"), ShellQuote(body))
}

// quote writes a string as both JSON and TOML read it.
func quote(s string) string {
	text, _ := json.Marshal(s)
	return string(text)
}

// ShellQuote makes s one word for a POSIX shell.
func ShellQuote(s string) string {
	if s != "" && strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789:/._-") == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
