package console

import (
	"net/url"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/ledger"
)

const requestsPerPage = 50

// status is how pages show a ledger status.
type status struct {
	Value       ledger.Status
	Label, Tone string
}

var statuses = []status{
	{ledger.OK, "OK", "good"},
	{ledger.Failed, "Failed", "bad"},
	{ledger.Timeout, "Timed out", "bad"},
	{ledger.Stopped, "Stopped", ""},
	{ledger.RateLimited, "Rate limited", "warn"},
}

func statusOf(value ledger.Status) status {
	if i := slices.IndexFunc(statuses, func(s status) bool { return s.Value == value }); i >= 0 {
		return statuses[i]
	}
	return status{Value: value, Label: string(value)}
}

type requestsPage struct {
	Rows     []ledger.Request
	Query    url.Values
	Filtered bool
	Older    string // the path of the next page, if there is one
	Keys     keyNames
	Statuses []status
	Names    []string // models and tools to suggest
}

func (c *console) requests(v *visit) error {
	query := v.URL.Query()
	model := strings.TrimSpace(query.Get("model"))
	if id, err := ledger.ParseID(model); err == nil {
		return v.goTo("requests/" + id.String())
	}
	days, err := readPeriod(query)
	if err != nil {
		return err
	}
	filter := ledger.Filter{From: days.First, To: days.end(), KeyID: query.Get("key"), Model: model, Status: ledger.Status(query.Get("status"))}
	if before := query.Get("before"); before != "" {
		if filter.Before, err = ledger.ParseID(before); err != nil {
			return invalid(`"before" must be a request's id.`)
		}
	}
	page := requestsPage{Query: query, Filtered: filter != ledger.Filter{}, Statuses: statuses}

	filter.Limit = requestsPerPage
	var next ledger.ID
	if page.Rows, next, err = c.Ledger.Requests(v.Context(), v.org.ID, filter); err != nil {
		return err
	}
	if !next.IsZero() {
		older := v.URL.Query()
		older.Set("before", next.String())
		page.Older = v.URL.Path + "?" + older.Encode()
	}
	if page.Keys, err = c.keyNames(v); err != nil {
		return err
	}
	for _, info := range c.toolsOn(v.org) {
		page.Names = append(page.Names, info.Type)
	}
	for _, model := range c.models(v.org) {
		page.Names = append(page.Names, model.Name)
	}
	return c.render(v, requestsView, page)
}

// pathRequest finds the path's request among the organization's own.
func (c *console) pathRequest(v *visit) (*ledger.Request, error) {
	id, err := ledger.ParseID(v.PathValue("request"))
	if err != nil {
		return nil, errNoPage
	}
	return c.Ledger.Request(v.Context(), v.org.ID, id)
}

type requestPage struct {
	*ledger.Request
	Key    string
	Steps  []step
	Bodies []body
}

func (c *console) request(v *visit) error {
	request, err := c.pathRequest(v)
	if err != nil {
		return err
	}
	names, err := c.keyNames(v)
	if err != nil {
		return err
	}
	bodies, err := c.bodies(v, request)
	if err != nil {
		return err
	}
	return c.render(v, requestView, requestPage{request, names.Of(request.KeyID), waterfall(request), bodies})
}
