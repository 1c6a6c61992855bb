package parallel

import (
	"context"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/tool"
)

const (
	maxQueries = 5

	searchDescription = "Search the web with Parallel. Returns ranked pages, with the excerpts of each that bear on " +
		"your objective. Use it for recent or little-known facts, and cite the URLs that you rely on."
	searchSchema = `{"type":"object","properties":{` +
		`"objective":{"type":"string","description":"One sentence that says what you need to find out."},` +
		`"search_queries":{"type":"array","items":{"type":"string"},"minItems":1,"maxItems":5,` +
		`"description":"1 to 5 keyword queries of a few words each."}},"required":["objective","search_queries"]}`
)

func (c *Client) search() *tool.Tool {
	return &tool.Tool{
		Info: tool.Info{
			Type:        "parallel:search",
			Description: "Web search from Parallel, with excerpts of each page",
			Price:       "$0.001 a search (turbo, fast), $0.005 (basic, advanced)",
			Params: []tool.Param{
				tool.MaxUses(10, 5),
				tool.OneOf("mode", "Parallel's search mode, among those that this gateway serves", c.DefaultMode(), c.SearchModes...),
				tool.Count("max_results", "Results in a search", 10, 5),
			},
		},
		Sample: `{"search_queries":["Go programming language"]}`,
		Functions: func(_ context.Context, params tool.Values) ([]tool.Function, error) {
			plan := func(arguments string) (tool.Plan, error) {
				return c.planSearch(arguments, params.Choice("mode"), params.Whole("max_results"))
			}
			return []tool.Function{{Name: "parallel_search", Description: searchDescription, Schema: searchSchema, Plan: plan}}, nil
		},
	}
}

// Query is what to search for, among pages or images.
type Query struct {
	Objective string   `json:"objective,omitempty"`
	Queries   []string `json:"search_queries"`
	Mode      string   `json:"mode"` // always sent: Parallel's default is the dearest
}

type queryRequest struct {
	Query
	Settings settings `json:"advanced_settings"`
}

func readQuery(args *tool.Arguments, mode string) Query {
	query := Query{args.OptionalText("objective", maxObjective), args.Texts("search_queries", MaxQuery), mode}
	if n := len(query.Queries); n > maxQueries {
		args.Fail("search_queries has %d entries: give at most %d", n, maxQueries)
		query.Queries = query.Queries[:maxQueries]
	}
	return query
}

func (q Query) plan(actionType string, attempts []tool.Attempt) tool.Plan {
	return tool.Plan{
		Action:   `{"type":"` + actionType + `","queries":` + tool.Encode(q.Queries) + `}`,
		Subject:  strings.Join(q.Queries, ", "),
		Attempts: attempts,
	}
}

func (c *Client) planSearch(arguments, mode string, limit int) (tool.Plan, error) {
	args := tool.ReadArguments(arguments)
	query := readQuery(args, mode)
	return query.plan("search", c.attempt(ModePrice(mode), 15*time.Second, func(ctx context.Context) (tool.Result, error) {
		pages, err := c.Search(ctx, query, limit)
		if err != nil {
			return tool.Result{}, err
		}
		result, err := tool.SearchResult(pages, limit)
		result.Fee = ModePrice(mode)
		return result, err
	})), args.Err()
}

// Search asks Parallel's index for limit pages. More than 10 would cost extra.
func (c *Client) Search(ctx context.Context, query Query, limit int) ([]tool.Page, error) {
	request := queryRequest{query, settings{MaxResults: min(limit, 10)}}
	request.Settings.Excerpts.MaxChars = tool.MaxExcerpt
	return results[tool.Page](ctx, c, "/v1/search", request)
}
