package responses

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

// containerTerms gives how a request's containers are billed: 20 minutes at a time, by the largest memory that it asks for.
func containerTerms(tools []llm.Tool) llm.ContainerTerms {
	const largestGB = 1024
	terms := llm.ContainerTerms{Period: 20 * time.Minute, GB: 1}
	for i := range tools {
		if tools[i].Kind != llm.Hosted {
			continue
		}
		// Every member is read, since the provider may take the last of two that have one name.
		for _, container := range tools[i].Raw.Members() {
			for name, memory := range container.Members() {
				if gb, err := strconv.ParseInt(strings.TrimSuffix(memory.Str(), "g"), 10, 64); name == "memory_limit" && err == nil {
					terms.GB = min(max(terms.GB, gb), largestGB)
				}
			}
		}
	}
	return terms
}

// countHosted notes a finished item if the provider charges for it.
func countHosted(item rawjson.Value, turn *llm.Turn) {
	used := &turn.Hosted
	switch kind := item.Get("type").Str(); {
	case !strings.HasSuffix(kind, "_call") || kind == "function_call":
	case kind == "code_interpreter_call":
		noteContainer(used, item.Get("container_id"))
	case kind == "shell_call":
		// With no container, it runs on the client's machine.
		if id := item.Get("environment").Get("container_id"); id.Given() {
			noteContainer(used, id)
		}
	case item.Get("status") == `"failed"`:
	case kind == "web_search_call":
		// Opening a page is free.
		if item.Get("action").Get("type").Or(`"search"`) == `"search"` {
			turn.Usage.WebSearches++
		}
	case kind == "file_search_call":
		used.FileSearches++
	case kind == "image_generation_call":
		used.Images, used.Sketches = used.Images+1, 0
	}
}

func noteContainer(used *llm.HostedUse, id rawjson.Value) {
	const most = 16
	if name := wire.Clip(id.Str()); len(used.Containers) < most && !slices.Contains(used.Containers, name) {
		used.Containers = append(used.Containers, name)
	}
}

// recountHosted takes a finished response's own account of its tools, where that is more than its events gave.
func recountHosted(response rawjson.Object, turn *llm.Turn) {
	whole := llm.Turn{Hosted: llm.HostedUse{Containers: turn.Hosted.Containers}}
	for _, item := range response.Get("output").Elements() {
		countHosted(item, &whole)
	}
	images := response.Get("tool_usage").Get("image_gen")
	pictured := wire.Tokens(images.Get("input_tokens_details").Get("image_tokens"))
	turn.Usage.WebSearches = max(turn.Usage.WebSearches, whole.Usage.WebSearches)
	turn.Hosted = llm.HostedUse{
		FileSearches: max(turn.Hosted.FileSearches, whole.Hosted.FileSearches),
		Containers:   whole.Hosted.Containers,
		Images:       max(turn.Hosted.Images, whole.Hosted.Images),
		Sketches:     min(turn.Hosted.Sketches, max(turn.Hosted.Images+1-whole.Hosted.Images, 0)),
		ImageText:    max(wire.Tokens(images.Get("input_tokens"))-pictured, 0),
		ImageInput:   pictured,
		ImageOutput:  wire.Tokens(images.Get("output_tokens")),
	}
}
