package console

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/api"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/connect"
	"github.com/toolgate/toolgate/internal/tool"
)

const (
	// playgroundKey stands in the ledger where a client's key id would.
	playgroundKey = "playground"
	takoSearch    = "tako:search"
)

var examples = []string{
	"How did US CPI inflation change over the last 12 months?",
	"What was Nvidia's revenue in each of the last four quarters?",
	"How has the 10-year US Treasury yield moved this year?",
}

type playgroundPage struct {
	Models   []*catalog.Model
	Model    *catalog.Model // the one chosen at first
	Tools    []toolSwitch
	Search   string // the tool that the examples turn on, if any is fit
	Examples []string
}

type toolSwitch struct {
	Type, Price string
	Unavailable string // why it cannot be turned on
	Controls    []control
}

// control is the input for one of a tool's parameters.
type control struct {
	tool.Param
	Label   string
	Choices []choice
}

type choice struct {
	Value, Label string
	Chosen       bool
}

func (c *console) playground(v *visit) error {
	page := playgroundPage{Models: c.models(v.org), Model: connect.Pick(c.Catalog, connect.ForCurl), Examples: examples}
	for _, info := range c.tools(v.org) {
		unavailable := whyUnavailable(info, v.org)
		// Tako's switch is always there, to say why it is off.
		if unavailable != "" && info.Type != takoSearch {
			continue
		}
		toggle := toolSwitch{Type: info.Type, Price: info.Price, Unavailable: unavailable}
		for _, param := range info.Params {
			toggle.Controls = append(toggle.Controls, controlFor(info.Type, param))
		}
		page.Tools = append(page.Tools, toggle)
		if unavailable == "" && page.Search == "" && strings.HasSuffix(info.Type, ":search") {
			page.Search = info.Type
		}
	}
	return c.render(v, playgroundView, page)
}

// takoLabels name Tako's options and their values where the wire's words would not do.
var takoLabels = map[string]string{
	"max_uses": "Most searches per request",
	"count":    "Results per source",
	"data":     "Data cards",
	"web":      "Web results",
}

func controlFor(toolType string, param tool.Param) control {
	label := func(name string) string {
		plain := capitalized(strings.ReplaceAll(name, "_", " "))
		if toolType == takoSearch {
			return cmp.Or(takoLabels[name], plain)
		}
		return plain
	}
	chosen, ok := param.Default.([]string)
	if !ok {
		chosen = []string{fmt.Sprint(param.Default)}
	}
	input := control{Param: param, Label: label(param.Name)}
	for _, option := range param.Options {
		input.Choices = append(input.Choices, choice{option, label(option), slices.Contains(chosen, option)})
	}
	return input
}

// chat hands the request to the API as the organization's, so that it has the
// same path, limits and billing as a client's. The session's cookie stays here.
func (c *console) chat(v *visit) error {
	request := v.WithContext(api.WithCaller(v.Context(), &account.Caller{Account: v.org, KeyID: playgroundKey}))
	request.URL = &url.URL{Path: "/v1/chat/completions"}
	request.RequestURI = request.URL.Path
	request.Header = http.Header{"Content-Type": {"application/json"}, "X-Tm-Stream": {"live"}, "User-Agent": {"toolgate-playground"}}
	c.API.ServeHTTP(v.w, request)
	return nil
}

func (c *console) renderMarkdown(v *visit) error {
	text, err := io.ReadAll(http.MaxBytesReader(v.w, v.Body, maxMarkdown))
	if err != nil || !affordable(text) {
		return &problem{http.StatusRequestEntityTooLarge, "This text is too large to format, so it is shown as it is."}
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	return markdown.Convert(text, v.w)
}
