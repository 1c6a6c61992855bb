// Package tool says what a server tool is, and works out which ones a request
// has turned on. The tools themselves are in its subpackages.
package tool

import (
	"context"
	"time"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
)

// Use is a tool as one request has configured it.
type Use struct {
	Type      string // "tako:search": the ledger's model, and what tool_choice names
	Name      string // "tako_search": the stem of its blocks, items and usage count
	MaxUses   int
	Functions []Function // what the model sees: one, named Name, except for an MCP server
}

// Function is one function that the model can call.
type Function struct {
	Name        string
	Description string
	Schema      string // the JSON Schema of its arguments

	// Plan checks the model's arguments, which may not be JSON at all, and sends
	// nothing. Its error tells the model what to fix. Even then the plan has an
	// Action, filled in as far as the arguments allow.
	Plan func(arguments string) (Plan, error)
}

// Plan is one call, ready to run.
type Plan struct {
	Action   string    // the JSON of the action in a Responses *_call item
	Subject  string    // the query or URL, for showing progress
	Attempts []Attempt // tried in order until one succeeds
}

// Attempt is one vendor's way to answer a call.
type Attempt struct {
	Vendor    string      // the ledger's provider, and the name of the rate window
	PerMinute int         // calls allowed in that window for each organization; 0 for no limit
	Hold      money.Nanos // the most that it can cost
	Timeout   time.Duration

	// Run makes the call. Its error is logged, so it never holds the
	// arguments, the vendor's reply, a URL or a key.
	Run func(ctx context.Context) (Result, error)
}

// Result is a successful call.
type Result struct {
	JSON     string // what the model sees: one object, of at most 16,384 bytes
	Fee      money.Nanos
	Searches int64 // the ledger's web_search_requests
	Fetches  int64 // the ledger's web_fetch_requests

	Cards   []llm.Card   // not nil, even if empty, for a tool that finds cards
	Sources []llm.Source // the pages in JSON, for a vendor's own search blocks and citations
}

// Refusal is an error from [Attempt.Run] whose text the model should read. The
// call has failed and costs nothing.
type Refusal struct {
	Text string // may quote the arguments or the vendor, so it is never logged
}

func (*Refusal) Error() string { return "the call was refused" }
