package tool

import (
	"regexp"
	"slices"
	"strings"
)

// builtin lists the tools that every gateway knows of, whether or not it serves
// them, in the order of x-tm-server-tools. MCP servers follow, by name.
var builtin = []string{
	"tako:search",
	"parallel:search", "parallel:extract", "parallel:image_search",
	"parallel:place_search", "parallel:decisions", "parallel:research",
	"web:search", "web:fetch",
}

// An MCP server's name becomes part of function, block and item names.
var mcpType = regexp.MustCompile(`^mcp:[a-z0-9][a-z0-9_-]{0,31}$`)

// IsType reports whether a tool could have this type, on any gateway.
func IsType(typ string) bool {
	return slices.Contains(builtin, typ) || mcpType.MatchString(typ)
}

// IsFunction reports whether name is a function or [Use] name of a server tool,
// on or off. Claude Code's own mcp__server__tool names are not.
func IsFunction(name string) bool {
	vendor, rest, _ := strings.Cut(name, "_")
	if vendor == "mcp" {
		return rest != "" && rest[0] != '_'
	}
	return slices.Contains(builtin, vendor+":"+rest)
}

func nameOf(typ string) string { return strings.Replace(typ, ":", "_", 1) }

func compareTypes(a, b string) int {
	rank := func(typ string) int {
		if i := slices.Index(builtin, typ); i >= 0 {
			return i
		}
		return len(builtin)
	}
	if order := rank(a) - rank(b); order != 0 {
		return order
	}
	return strings.Compare(a, b)
}

func isParallel(typ string) bool { return strings.HasPrefix(typ, "parallel:") }
