package mcp

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolgate/toolgate/internal/tool"
)

// describe turns the allowed tools into functions, in a fixed order so that prompt caches hit.
func (l *link) describe(offered []*sdk.Tool) []tool.Function {
	options := &l.server.options
	var functions []tool.Function
	for _, t := range offered {
		if options.Tools != nil && !slices.Contains(options.Tools, t.Name) {
			continue
		}
		functions = append(functions, tool.Function{
			Name:        functionName(options.Name, t.Name),
			Description: cmp.Or(t.Description, t.Title, t.Name),
			Schema:      portableSchema(t.InputSchema),
			Plan:        func(arguments string) (tool.Plan, error) { return l.plan(t.Name, arguments) },
		})
	}
	slices.SortStableFunc(functions, func(a, b tool.Function) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(functions, func(a, b tool.Function) bool { return a.Name == b.Name })
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// functionName gives a name that every provider takes. One that has to be
// changed ends in a hash of the tool's own, which keeps such names apart.
func functionName(server, name string) string {
	const maxName = 64
	whole := "mcp_" + server + "_" + name
	safe := unsafeInName.ReplaceAllString(whole, "_")
	if safe == whole && len(safe) <= maxName {
		return safe
	}
	hash := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("_%x", hash[:4])
	return tool.Cut(safe, maxName-len(suffix)) + suffix
}

// portableSchema makes the root a plain object with properties, as providers
// demand. The properties of alternatives at the root become optional ones; the
// server still checks each call against its own schema.
func portableSchema(schema any) string {
	root, _ := schema.(map[string]any) // as the SDK decodes it
	portable, properties := map[string]any{}, map[string]any{}
	adopt := func(from any) {
		branch, _ := from.(map[string]any)
		own, _ := branch["properties"].(map[string]any)
		for name, property := range own {
			if properties[name] == nil {
				properties[name] = property
			}
		}
	}
	adopt(root)
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		branches, _ := root[keyword].([]any)
		for _, branch := range branches {
			adopt(branch)
		}
	}
	for _, keyword := range []string{"description", "required", "additionalProperties", "$defs", "definitions"} {
		if root[keyword] != nil {
			portable[keyword] = root[keyword]
		}
	}
	portable["type"], portable["properties"] = "object", properties
	return tool.Encode(portable)
}
