package tool

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
)

// Header is the request header that turns tools on with their default parameters.
const Header = "x-tm-tools"

// Asked is the set of tools that a request names. The zero value is empty.
type Asked struct {
	tools []request // in the order of x-tm-server-tools
}

type request struct {
	typ   string
	entry *llm.ServerToolEntry // nil if only the header asked
}

// Ask reads which tools a request names, given its x-tm-tools header lines and
// its server tool entries. It looks at names only: see [Registry.Configure].
func (r *Registry) Ask(header []string, entries []llm.ServerToolEntry) (Asked, *llm.Error) {
	var asked Asked
	for i := range entries {
		entry := &entries[i]
		if !IsType(entry.Type) {
			path := fmt.Sprintf("tools[%d].type", entry.Index)
			return Asked{}, llm.Invalid(path, "%s: %s", path, unknownType(entry.Type))
		}
		if asked.Has(entry.Type) {
			path := fmt.Sprintf("tools[%d]", entry.Index)
			return Asked{}, llm.Invalid(path, "%s is a second %s entry: list each server tool once.", path, entry.Type)
		}
		if asked.tools = append(asked.tools, request{entry.Type, entry}); len(asked.tools) > maxAsked {
			return Asked{}, tooMany("tools")
		}
	}
	for _, line := range header {
		for value := range strings.SplitSeq(line, ",") {
			typ := strings.ToLower(strings.TrimSpace(value))
			if typ == "" || asked.Has(typ) {
				continue
			}
			if !IsType(typ) {
				return Asked{}, llm.Invalid(Header, "%s: %s", Header, unknownType(strings.TrimSpace(value)))
			}
			if asked.tools = append(asked.tools, request{typ: typ}); len(asked.tools) > maxAsked {
				return Asked{}, tooMany(Header)
			}
		}
	}
	slices.SortFunc(asked.tools, func(a, b request) int { return compareTypes(a.typ, b.typ) })
	return asked, nil
}

const maxAsked = 64

func tooMany(param string) *llm.Error {
	return llm.Invalid(param, "%s: a request can name at most %d server tools.", param, maxAsked)
}

func unknownType(typ string) string {
	return fmt.Sprintf("%.80q is not a server tool. The values are %s and mcp:NAME.", typ, strings.Join(builtin, ", "))
}

// Empty reports whether the request names no server tool.
func (a Asked) Empty() bool { return len(a.tools) == 0 }

// HeaderOnly reports whether the request names server tools, but none in tools.
func (a Asked) HeaderOnly() bool {
	return !a.Empty() && !slices.ContainsFunc(a.tools, func(t request) bool { return t.entry != nil })
}

// Has reports whether the request names the tool of this type.
func (a Asked) Has(typ string) bool {
	return slices.ContainsFunc(a.tools, func(t request) bool { return t.typ == typ })
}

// Refuse is the 400 for a request that cannot have server tools. The message is
// reason, a sentence, followed by how to send the request without them.
func (a Asked) Refuse(reason string) *llm.Error {
	return unsupported(a.HeaderOnly(), strings.TrimSuffix(reason, ".")+". "+a.wayOut())
}

func unsupported(byHeader bool, message string) *llm.Error {
	param := "tools"
	if byHeader {
		param = Header
	}
	return &llm.Error{Status: http.StatusBadRequest, Code: llm.CodeToolUnsupported, Param: param, Message: message}
}

func (a Asked) hasParallel() bool {
	return slices.ContainsFunc(a.tools, func(t request) bool { return isParallel(t.typ) })
}

// wayOut ends a refusal of all the request's tools. Clients match on its words.
func (a Asked) wayOut() string {
	switch {
	case a.hasParallel():
		return "Remove the x-tm-tools header (or the parallel:* tools) to send this request without them."
	case len(a.tools) == 1:
		return "Remove the x-tm-tools header (or the " + a.tools[0].typ + " tool) to send this request without it."
	default:
		return "Remove the x-tm-tools header (or the server tools) to send this request without them."
	}
}

// wayWithout ends a refusal of one tool.
func wayWithout(typ string) string {
	return "Remove " + typ + " from the x-tm-tools header (or the tools list) to send this request without it."
}
