package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/connect"
	"github.com/toolgate/toolgate/internal/tool"
)

type connectPage struct {
	Models, Tools []choice

	Claude, Codex connect.Snippet
	ClaudeShell   string
	Curl          string
	SDKs          []sdk
}

type sdk struct{ Title, Code string }

// connect shows settings for the model and tools in the query: at first, a
// model that suits each client, and every tool that is on.
func (c *console) connect(v *visit) error {
	query := v.URL.Query()
	var page connectPage
	var model *catalog.Model
	for _, listed := range c.models(v.org) {
		if listed.Name == query.Get("model") {
			model = listed
		}
		page.Models = append(page.Models, choice{Value: listed.Name, Chosen: listed == model})
	}
	var tools []tool.Info
	for _, info := range c.toolsOn(v.org) {
		chosen := !query.Has("model") || slices.Contains(query["tool"], info.Type)
		if chosen {
			tools = append(tools, info)
		}
		page.Tools = append(page.Tools, choice{info.Type, wordsFor(info.Type).Label, chosen})
	}

	settings := func(preferred []string) connect.Settings {
		return connect.New(c.baseURL(v), cmp.Or(model, connect.Pick(c.Catalog, preferred)), tools)
	}
	claude, others := settings(connect.ForClaude), settings(connect.ForCurl)
	page.Claude, page.ClaudeShell = connect.Claude(claude), connect.ClaudeShell(claude)
	page.Codex = connect.Codex(settings(connect.ForCodex))
	page.Curl, page.SDKs = connect.Curl(others, ""), sdks(others)
	return c.render(v, connectView, page)
}

func sdks(s connect.Settings) []sdk {
	var python, typescript string
	if len(s.Tools) > 0 {
		headers := fmt.Sprintf("{%q: %q}", tool.Header, strings.Join(s.Tools, ","))
		python, typescript = "    default_headers="+headers+",\n", "  defaultHeaders: "+headers+",\n"
	}
	return []sdk{
		{"OpenAI, Python", fmt.Sprintf(pythonClient, "openai", "OpenAI", s.URL+"/v1", python)},
		{"OpenAI, TypeScript", fmt.Sprintf(typescriptClient, "openai", "OpenAI", s.URL+"/v1", typescript)},
		{"Anthropic, Python", fmt.Sprintf(pythonClient, "anthropic", "Anthropic", s.URL, python)},
		{"Anthropic, TypeScript", fmt.Sprintf(typescriptClient, "@anthropic-ai/sdk", "Anthropic", s.URL, typescript)},
	}
}

// These take a package, its client class, the base URL and a line of headers.
const (
	pythonClient = `import os
from %[1]s import %[2]s

client = %[2]s(
    base_url=%[3]q,
    api_key=os.environ["TM_API_KEY"],
%[4]s)
`
	typescriptClient = `import %[2]s from %[1]q;

const client = new %[2]s({
  baseURL: %[3]q,
  apiKey: process.env.TM_API_KEY,
%[4]s});
`
)
