package web

import (
	"context"
	"slices"

	"github.com/toolgate/toolgate/internal/tool"
)

const (
	maxQuery = 400

	// filteredResults is how many results to ask for when some will be thrown away.
	filteredResults = 20

	searchDescription = "Search the web. Returns ranked pages, each with its URL, title and excerpts. " +
		"Use it for recent or little-known facts, and cite the URLs that you rely on."
	searchSchema = `{"type":"object","properties":{"query":{"type":"string","description":` +
		`"What to search for, as you would type it into a search engine."}},"required":["query"]}`
)

// Searcher is a backend of web:search.
type Searcher = Backend[query, []tool.Page]

type query struct {
	text  string
	count int      // how many results are wanted
	hosts []string // if not empty, only results from these are wanted
}

// Search is web:search. With no backends it is off.
func Search(backends ...Searcher) *tool.Tool {
	info, ready := offer(tool.Info{
		Type:        "web:search",
		Description: "Web search, from the first of this gateway's search vendors that answers",
		Params:      append([]tool.Param{tool.MaxUses(10, 5), tool.Count("max_results", "Results in a search", 10, 5)}, domainParams()...),
	}, "search", backends)
	return &tool.Tool{
		Info:   info,
		Sample: `{"query":"Go programming language"}`,
		Functions: func(_ context.Context, params tool.Values) ([]tool.Function, error) {
			domains, limit := newFilter(params), params.Whole("max_results")
			plan := func(arguments string) (tool.Plan, error) { return planSearch(arguments, ready, domains, limit) }
			return []tool.Function{{Name: "web_search", Description: searchDescription, Schema: searchSchema, Plan: plan}}, nil
		},
	}
}

func planSearch(arguments string, backends []Searcher, domains filter, limit int) (tool.Plan, error) {
	args := tool.ReadArguments(arguments)
	q := query{text: args.Text("query", maxQuery), count: limit, hosts: domains.allowedHosts()}
	if domains.restricts() {
		q.count = filteredResults
	}
	finish := func(pages []tool.Page) (tool.Result, error) {
		return tool.SearchResult(slices.DeleteFunc(pages, func(p tool.Page) bool { return !domains.permits(p.URL) }), limit)
	}
	return tool.Plan{Action: tool.SearchAction(q.text), Subject: q.text, Attempts: attempts(backends, q, finish)}, args.Err()
}
