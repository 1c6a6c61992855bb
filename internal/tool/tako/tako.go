// Package tako is the tool tako:search: charted data series and web results.
package tako

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/upstream"
)

const (
	price      = 7 * money.Dollar / 1000
	timeout    = 15 * time.Second
	maxSnippet = 1000
	maxQuery   = 10000

	description = "Search Tako for live, sourced data: financial, economic, company, sports and weather series, " +
		"as charted cards with their latest figures, along with web results. Use it for numbers and recent facts. " +
		"Look up one series or topic in each call, and name the sources in your answer."
	schema = `{"type":"object","properties":{"query":{"type":"string","description":` +
		`"What to look up, in plain words: the subject, the measure and the period."}},"required":["query"]}`
)

// Search is tako:search on the operator's account.
func Search(account upstream.Account) *tool.Tool {
	sources := []string{"data", "web"}
	return &tool.Tool{
		Info: tool.Info{
			Type:        "tako:search",
			State:       account.State(),
			Description: "Live financial, economic, sports and weather data from Tako, as charts, with web results",
			Price:       "$0.007 a search",
			Params: []tool.Param{
				tool.MaxUses(10, 5),
				{Name: "sources", Description: "Data cards, web results or both", Kind: tool.Choices, Options: sources, Default: sources},
				tool.Count("count", "Results from each source in a search", 5, 3),
				tool.OneOf("effort", "instant uses cached cards; fast pulls fresh data", "fast", "instant", "fast"),
			},
		},
		Sample: `{"query":"US unemployment rate"}`,
		Functions: func(_ context.Context, params tool.Values) ([]tool.Function, error) {
			s := search{account, request{Effort: params.Choice("effort")}}
			if slices.Contains(params.List("sources"), "data") {
				s.request.Sources.Data = &source{Count: params.Whole("count")}
			}
			if slices.Contains(params.List("sources"), "web") {
				s.request.Sources.Web = &source{Count: params.Whole("count"), SnippetMaxChars: maxSnippet}
			}
			return []tool.Function{{Name: "tako_search", Description: description, Schema: schema, Plan: s.plan}}, nil
		},
	}
}

type request struct {
	Query        string `json:"query"`
	Effort       string `json:"effort"`
	VariableCost bool   `json:"variable_cost"` // Tako's default, true, allows premium charges
	Sources      struct {
		Data *source `json:"data,omitempty"`
		Web  *source `json:"web,omitempty"`
	} `json:"sources"`
}

type source struct {
	Count           int  `json:"count"`
	IncludeContents bool `json:"include_contents"` // true would add billed data rows
	SnippetMaxChars int  `json:"snippet_max_chars,omitempty"`
}

type reply struct {
	RequestID string `json:"request_id"`
	Cards     []*struct {
		card
		Sources []struct {
			Name string `json:"source_name"`
		} `json:"sources"`
		Freshness struct {
			CoverageEnd *string `json:"coverage_end"`
		} `json:"data_freshness"`
	} `json:"cards"`
	WebResults []webResult `json:"web_results"`
}

// view is all that the model sees of a reply.
type view struct {
	Cards      []card      `json:"cards"`
	WebResults []webResult `json:"web_results"`
}

type card struct {
	llm.Card
	Description *string `json:"description"`
}

type webResult struct {
	Title       string  `json:"title"`
	URL         string  `json:"url"`
	Snippet     *string `json:"snippet"`
	PublishDate *string `json:"publish_date"`
}

type search struct {
	account upstream.Account
	request request
}

func (s search) plan(arguments string) (tool.Plan, error) {
	args := tool.ReadArguments(arguments)
	s.request.Query = args.Text("query", maxQuery)
	return tool.Plan{
		Action:   tool.SearchAction(s.request.Query),
		Subject:  s.request.Query,
		Attempts: []tool.Attempt{{Vendor: "tako", PerMinute: s.account.PerMinute, Hold: price, Timeout: timeout, Run: s.run}},
	}, args.Err()
}

func (s search) run(ctx context.Context) (tool.Result, error) {
	var found reply
	call := upstream.Request{Path: "/api/v3/search", Header: http.Header{"X-Api-Key": {s.account.APIKey}}, Body: s.request}
	if err := s.account.Do(ctx, call, &found); err != nil {
		return tool.Result{}, err
	}
	if found.RequestID == "" && found.Cards == nil && found.WebResults == nil {
		return tool.Result{}, upstream.ErrUnreadable
	}
	seen := found.view()
	cards := make([]llm.Card, len(seen.Cards))
	for i, c := range seen.Cards {
		cards[i] = c.Card
	}
	// The best result stays, cut short if need be: the search is paid for.
	leastWeb := 1 - min(1, len(cards))
	text, err := tool.Fit(&seen, tool.DropLast(&seen.WebResults, leastWeb), tool.DropLast(&seen.Cards, 1))
	return tool.Result{JSON: text, Fee: price, Searches: 1, Cards: cards}, err
}

func (r reply) view() view {
	seen := view{Cards: make([]card, 0, len(r.Cards)), WebResults: make([]webResult, 0, len(r.WebResults))}
	for _, found := range r.Cards {
		if found == nil {
			continue
		}
		found.CoverageEnd, found.SourceNames = found.Freshness.CoverageEnd, []string{}
		for _, source := range found.Sources {
			if source.Name != "" && !slices.Contains(found.SourceNames, source.Name) {
				found.SourceNames = append(found.SourceNames, source.Name)
			}
		}
		seen.Cards = append(seen.Cards, found.card)
	}
	for _, page := range r.WebResults {
		if page.Snippet != nil {
			*page.Snippet = tool.Cut(*page.Snippet, maxSnippet)
		}
		if page.URL != "" {
			seen.WebResults = append(seen.WebResults, page)
		}
	}
	return seen
}
