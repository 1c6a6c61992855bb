package vendorsim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// Tako simulates Tako's search, and serves the pages and charts of its cards.
func Tako(options Options) *Server {
	s := newServer(options)
	d := dialect{key: keyIn("X-API-Key"), invalid: http.StatusBadRequest, failure: func(status int, message string) any {
		return object{"error_type": cmp.Or(takoErrors[status], "INTERNAL_SERVER_ERROR"), "error_message": message}
	}}
	s.handle("POST /api/v3/search", d, posted(true, takoSearch))
	s.handle("POST /api/v3/search/{$}", d, posted(true, takoSearch))
	s.mux.HandleFunc("GET /card/{id}", serveChart("card"))
	s.mux.HandleFunc("GET /embed/{id}", serveChart("embed"))
	s.mux.HandleFunc("GET /img/{id}", serveChart("image"))
	return s
}

var takoErrors = map[int]string{
	400: "BAD_REQUEST", 401: "AUTHENTICATION_ERROR", 402: "PAYMENT_REQUIRED", 403: "FORBIDDEN",
	408: "REQUEST_TIMEOUT", 429: "RATE_LIMIT_EXCEEDED", 503: "SERVICE_UNAVAILABLE", 529: "SERVICE_OVERLOADED",
}

type takoRequest struct {
	Query        string  `json:"query"`
	Effort       *string `json:"effort"`
	VariableCost *bool   `json:"variable_cost"`
	Sources      *struct {
		Data present[takoSource] `json:"data"`
		Web  present[struct {
			takoSource
			SnippetMaxChars *int `json:"snippet_max_chars"`
			Highlights      bool `json:"highlights"`
		}] `json:"web"`
	} `json:"sources"`
	ZDR bool `json:"zdr"`

	CountryCode    string          `json:"country_code"`
	Locale         string          `json:"locale"`
	Timezone       string          `json:"timezone"`
	Location       json.RawMessage `json:"location"`
	IncludeRelated json.RawMessage `json:"include_related"`
	OutputSettings json.RawMessage `json:"output_settings"`
}

type takoSource struct {
	Count           *int `json:"count"`
	IncludeContents bool `json:"include_contents"`
}

// present is a field that may be left out, but may not be null.
type present[T any] struct {
	given bool
	value T
}

func (p *present[T]) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return errors.New("a field that may only be left out is null")
	}
	p.given = true
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.DisallowUnknownFields()
	return decoder.Decode(&p.value)
}

func takoSearch(r *http.Request, request takoRequest) (any, error) {
	if request.ZDR {
		return nil, statusError{http.StatusForbidden, "This account does not have zero data retention."}
	}
	cards, pages := 5, 5
	faults := []error{notBlank("query", request.Query), oneOf("effort", request.Effort, "instant", "fast", "deep")}
	if sources := request.Sources; sources != nil {
		data, web := sources.Data.value, sources.Web.value
		faults = append(faults,
			require(sources.Data.given || sources.Web.given, "sources needs data or web"),
			between("sources.data.count", data.Count, 1, 20),
			between("sources.web.count", web.Count, 1, 20),
			between("sources.web.snippet_max_chars", web.SnippetMaxChars, 1, 20000))
		cards, pages = valueOr(data.Count, 5), valueOr(web.Count, 5)
		if !sources.Data.given {
			cards = 0
		}
		if !sources.Web.given {
			pages = 0
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}

	called, _, _ := strings.Cut(r.RequestURI, "/api/v3/search")
	base := "http://" + r.Host + called
	found := seriesFor(request.Query)
	reply := object{
		"request_id":  fmt.Sprintf("sim-%x", seed(request.Query)),
		"usage":       object{"total_cost_usd": 0.007, "compute": object{"cost_usd": 0.007}},
		"cards":       each(found[:min(cards, len(found))], func(data series) object { return takoCard(base, data) }),
		"web_results": each(pagesFor(request.Query, pages), takoPage),
	}
	return reply, nil
}

func takoCard(base string, data series) object {
	return object{
		"card_id":        data.id,
		"title":          data.Title,
		"description":    data.Summary(),
		"webpage_url":    base + "/card/" + data.id,
		"embed_url":      base + "/embed/" + data.id,
		"image_url":      base + "/img/" + data.id + ".svg",
		"sources":        []object{{"source_name": "Simulated data", "source_index": "data", "url": nil}},
		"data_freshness": object{"coverage_end": lastMonth.Format("2006-01"), "last_updated": "2026-10-12"},
		"relevance":      "High",
		"exportable":     true,
		"placeholder":    nil,
	}
}

func takoPage(p page) object {
	return object{"title": p.title, "url": p.url, "snippet": p.text, "publish_date": p.date}
}
