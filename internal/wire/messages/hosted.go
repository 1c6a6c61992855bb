package messages

import (
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

// containerTerms gives how a request's container is billed: five minutes at a
// time, or not at all beside a web tool recent enough to filter its results with code.
func containerTerms(req *llm.Request) llm.ContainerTerms {
	const filtersSince = "20260209"
	for i := range req.Tools {
		if tool := &req.Tools[i]; tool.IsHostedWeb() && tool.Type[strings.LastIndexByte(tool.Type, '_')+1:] >= filtersSince {
			return llm.ContainerTerms{}
		}
	}
	named := req.Fields.Get("container")
	return llm.ContainerTerms{Period: 5 * time.Minute, GB: 1, Named: idOf(named.Get("id").Or(named))}
}

// countHosted notes a block as it starts, for a client that leaves before the usage and the container's id come.
func countHosted(block rawjson.Value, turn *llm.Turn) {
	switch kind := block.Get("type"); {
	case kind == `"web_search_tool_result"` && block.Get("content").IsArray():
		turn.Usage.WebSearches++
	case kind == `"server_tool_use"` && strings.HasSuffix(block.Get("name").Str(), "code_execution") && turn.Hosted.Containers == nil:
		turn.Hosted.Containers = []string{""}
	}
}

// noteContainer records the container of a message, which has at most one.
func noteContainer(container rawjson.Value, turn *llm.Turn) {
	if id := idOf(container.Get("id")); id != "" {
		turn.Hosted.Containers = []string{id}
	}
}

// idOf gives a copy, since the ledger keeps it after the request's body has gone.
func idOf(id rawjson.Value) string { return strings.Clone(wire.Clip(id.Str())) }
