package console

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/tool"
)

// toolWords is how pages speak of a tool.
type toolWords struct {
	Label string // beside its switch
	Call  string // one call of it
	Doing string // while a call runs
}

func wordsFor(toolType string) toolWords {
	vendor, job, _ := strings.Cut(toolType, ":")
	if vendor == "mcp" {
		return toolWords{Label: job + " (MCP)", Call: job + " call", Doing: "Calling " + job}
	}
	name := capitalized(vendor)
	label := name + " " + strings.ReplaceAll(job, "_", " ")
	switch {
	case toolType == "web:search":
		return toolWords{label, "web search", "Searching the web"}
	case toolType == "web:fetch":
		return toolWords{label, "web fetch", "Reading a page"}
	case job == "search" || strings.HasSuffix(job, "_search"):
		return toolWords{label, label, "Searching " + name}
	default:
		return toolWords{label, label + " call", "Asking " + name}
	}
}

// tools lists those that an account may know of, whether or not they are on. A person
// can share an organization's name, but not the MCP servers that are open to it.
func (c *console) tools(org *account.Account) []tool.Info {
	return slices.DeleteFunc(c.Tools.List(org.Name), func(info tool.Info) bool {
		return org.Personal && strings.HasPrefix(info.Type, "mcp:")
	})
}

// toolsOn lists those that an account can use now.
func (c *console) toolsOn(org *account.Account) []tool.Info {
	return slices.DeleteFunc(c.tools(org), func(info tool.Info) bool { return whyUnavailable(info, org) != "" })
}

func whyUnavailable(info tool.Info, org *account.Account) string {
	switch {
	case org.Personal:
		return "Only an organization can use server tools"
	case info.State == tool.Off:
		return "Not enabled on this gateway"
	case info.State == tool.KeyMissing:
		return "The operator has not set its key"
	}
	return ""
}
