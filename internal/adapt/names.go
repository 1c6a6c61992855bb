package adapt

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
)

const (
	longestName   = 64
	longestID     = 64
	longestChatID = 40

	// DefaultNamespace is where OpenAI puts the tools that name none.
	DefaultNamespace = "functions"
)

func isUnsafe(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
}

// IsSafe reports whether s has only the characters that every provider allows in a name or id.
func IsSafe(s string) bool { return s != "" && !strings.ContainsFunc(s, isUnsafe) }

func digest(s string, digits int) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:digits/2])
}

// flatName gives a tool the one name that it has in definitions and calls alike.
func flatName(namespace, name string) string {
	if namespace != "" && namespace != DefaultNamespace {
		name = strings.TrimSuffix(namespace, "__") + "__" + name
	}
	if len(name) <= longestName && IsSafe(name) {
		return name
	}
	const digits = 10
	readable := strings.Map(func(r rune) rune {
		if isUnsafe(r) {
			return '_'
		}
		return r
	}, name)
	return readable[:min(len(readable), longestName-digits-1)] + "_" + digest(name, digits)
}

// flatten makes a call in the history a plain function's, with an id that the
// route takes and that no call in used has. The same history always gives the same ids.
func (f *fitter) flatten(call *llm.Part, used map[string]bool) {
	call.Name = flatName(call.More().Namespace, call.Name)
	if call.Style == llm.Custom {
		call.Args = `{"input":` + call.Args.Or(`""`) + `}`
	} else if f.to(llm.Chat) && call.Args.IsString() {
		// Local servers parse earlier arguments to fill in their templates.
		call.Args = call.ArgsObject()
	}
	call.Style, call.Detail, call.Raw = llm.Function, nil, ""

	call.ID = f.safeID(call.ID, used)
}

// safeID gives a call's id if the route takes it, and otherwise one made from it. It adds the result to used.
func (f *fitter) safeID(id string, used map[string]bool) string {
	longest := longestID
	if f.to(llm.Chat) {
		longest = longestChatID
	}
	// In its own protocol, Messages limits only the form and OpenAI only the length.
	tooLong := len(id) > longest && (f.foreign || !f.to(llm.Messages))
	malformed := (!IsSafe(id) || used[id]) && (f.foreign || f.to(llm.Messages))
	if tooLong || malformed {
		id = "call_" + digest(id+"#"+strconv.Itoa(len(used)), 24)
	}
	used[id] = true
	return id
}

// Restore gives the calls in a turn of another protocol the names and forms
// that the client declared their tools with.
func Restore(req *llm.Request, turn *llm.Turn) {
	if turn.Protocol == req.Protocol {
		return
	}
	for i := range turn.Parts {
		call := &turn.Parts[i]
		if call.Kind != llm.Call {
			continue
		}
		name := call.Name
		req.ClientTools(func(namespace string, tool *llm.Tool) {
			if call.Style != llm.Function || flatName(namespace, tool.Name) != name {
				return
			}
			call.Name, call.Style, call.Edit().Namespace = tool.Name, tool.Kind, namespace
			if tool.Kind != llm.Custom {
				return
			}
			if input := call.ArgsObject().Get("input"); input.IsString() {
				call.Args = input
			} else {
				call.Args = call.ArgsText()
			}
		})
	}
}

// kimiID gives the nth call the form of id that Kimi stalls without.
func kimiID(call *llm.Part, n int) string {
	const prefix = "functions."
	for _, own := range []string{call.ID, call.More().ProviderID} {
		if strings.HasPrefix(own, prefix) {
			return own
		}
	}
	return prefix + call.Name + ":" + strconv.Itoa(n)
}

// renameCalls gives each call, and its result, the id that rename picks.
func (f *fitter) renameCalls(rename func(call *llm.Part, n int) string) {
	renamed, count := map[string]string{}, 0
	f.editParts(func(_ *llm.Message, p *llm.Part) edit {
		if p.Kind == llm.Call {
			if id := rename(p, count); id != p.ID {
				renamed[p.ID] = id
			} else {
				delete(renamed, id)
			}
			count++
		}
		if id := renamed[p.ID]; id != "" && p.Kind != llm.Reasoning && p.Style != llm.ToolSearch {
			p.ID, p.Raw = id, ""
			return changed
		}
		return kept
	})
}
