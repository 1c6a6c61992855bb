package vendorsim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Parallel simulates Parallel's six endpoints. Its extract cannot read a URL
// whose host ends in ".invalid" or whose path ends in "/404".
func Parallel(options Options) *Server {
	s := newServer(options)
	d := dialect{key: keyIn("X-API-Key"), invalid: http.StatusUnprocessableEntity, failure: func(_ int, message string) any {
		return object{"type": "error", "error": object{"ref_id": "ref_sim", "message": message, "detail": nil}}
	}}
	s.handle("POST /v1/search", d, posted(true, parallelSearch))
	s.handle("POST /v1/extract", d, posted(true, parallelExtract))
	s.handle("POST /v1/images/search", d, posted(true, parallelImages))
	s.handle("POST /v1/places/search", d, posted(true, parallelPlaces))
	s.handle("POST /v1/decisions", d, posted(true, parallelDecisions))
	s.handle("POST /v1/responses", dialect{
		key:     func(header http.Header) string { return cmp.Or(bearer(header), header.Get("X-API-Key")) },
		invalid: http.StatusBadRequest,
		failure: func(_ int, message string) any {
			return object{"error": object{"message": message, "type": "invalid_request_error", "param": nil, "code": nil}}
		},
	}, posted(false, parallelResearch))
	return s
}

type parallelQuery struct {
	Objective     *string  `json:"objective"`
	SearchQueries []string `json:"search_queries"`
	SessionID     string   `json:"session_id"`
	ClientModel   string   `json:"client_model"`
}

func (q parallelQuery) check(least, most int) error {
	faults := []error{
		length("objective", q.Objective, 0, 5000),
		between("the number of search_queries", new(len(q.SearchQueries)), least, most),
	}
	if least > 0 {
		faults = append(faults, notBlank("search_queries", strings.Join(q.SearchQueries, "")))
	}
	for _, query := range q.SearchQueries {
		faults = append(faults, length("a search query", &query, 0, 200))
	}
	return errors.Join(faults...)
}

type excerptSettings struct {
	Excerpts struct {
		MaxCharsPerResult int `json:"max_chars_per_result"`
	} `json:"excerpt_settings"`
	FetchPolicy json.RawMessage `json:"fetch_policy"`
}

func parallelReply(idField, sku string, billed int, results []object) object {
	return object{
		idField: "sim_" + sku, "session_id": "sim_session", "warnings": nil,
		"usage": []object{{"name": sku, "count": billed}}, "results": results,
	}
}

func parallelPage(p page) object {
	return object{"url": p.url, "title": p.title, "publish_date": p.date, "excerpts": []string{p.text}}
}

func parallelSearch(_ *http.Request, request struct {
	parallelQuery
	Mode          *string `json:"mode"`
	MaxCharsTotal int     `json:"max_chars_total"`
	Advanced      struct {
		excerptSettings
		MaxResults   *int            `json:"max_results"`
		SourcePolicy json.RawMessage `json:"source_policy"`
		Location     string          `json:"location"`
	} `json:"advanced_settings"`
}) (any, error) {
	if err := errors.Join(
		request.check(1, 5),
		oneOf("mode", request.Mode, "turbo", "fast", "basic", "advanced"),
		between("max_results", request.Advanced.MaxResults, 1, 40),
	); err != nil {
		return nil, err
	}
	pages := pagesFor(request.SearchQueries[0], valueOr(request.Advanced.MaxResults, 10))
	return parallelReply("search_id", "sku_search", 1, each(pages, parallelPage)), nil
}

func parallelExtract(_ *http.Request, request struct {
	parallelQuery
	URLs          []string `json:"urls"`
	MaxCharsTotal int      `json:"max_chars_total"`
	Advanced      struct {
		excerptSettings
		FullContent json.RawMessage `json:"full_content"`
	} `json:"advanced_settings"`
}) (any, error) {
	if err := errors.Join(request.check(0, 5), between("the number of urls", new(len(request.URLs)), 1, 20)); err != nil {
		return nil, err
	}
	results, failures := []object{}, []object{}
	for _, address := range request.URLs {
		u, err := url.Parse(address)
		if err != nil || strings.HasSuffix(u.Hostname(), ".invalid") || strings.HasSuffix(u.Path, "/404") {
			failures = append(failures, object{"url": address, "error_type": "fetch_error", "http_status_code": 404, "content": "<h1>Not found</h1>"})
			continue
		}
		read := pagesFor(valueOr(request.Objective, u.Host), 1)[0]
		read.url = address
		results = append(results, parallelPage(read))
	}
	reply := parallelReply("extract_id", "sku_extract_excerpts", len(results), results)
	reply["errors"] = failures
	return reply, nil
}

// listSettings are shared by image and place search.
type listSettings struct {
	Mode     *string `json:"mode"`
	Advanced struct {
		MaxResults *int   `json:"max_results"`
		Location   string `json:"location"`
	} `json:"advanced_settings"`
}

// size is the number of results to give: too many is lowered, not refused.
func (l listSettings) size() (int, error) {
	n := valueOr(l.Advanced.MaxResults, 10)
	return min(n, 20), errors.Join(oneOf("mode", l.Mode, "fast", "advanced"), require(n >= 1, "max_results must be at least 1"))
}

func parallelImages(_ *http.Request, request struct {
	parallelQuery
	listSettings
}) (any, error) {
	n, err := request.size()
	if err := errors.Join(err, request.check(1, 3)); err != nil {
		return nil, err
	}
	return parallelReply("search_id", "sku_image_search", 1, each(pagesFor(request.SearchQueries[0], n), func(p page) object {
		return object{"title": p.title, "image_url": p.url + ".jpg", "source_page_url": p.url, "width": 1600, "height": 900}
	})), nil
}

func parallelPlaces(_ *http.Request, request struct {
	listSettings
	Query         string        `json:"query"`
	Location      *string       `json:"location"`
	Latitude      *float64      `json:"latitude"`
	Longitude     *float64      `json:"longitude"`
	MaxDistanceKM *float64      `json:"max_distance_km"`
	OpenNow       present[bool] `json:"open_now"`
}) (any, error) {
	n, err := request.size()
	reach := valueOr(request.MaxDistanceKM, 5)
	if err := errors.Join(err,
		length("query", &request.Query, 1, 200),
		length("location", request.Location, 2, 200),
		between("latitude", request.Latitude, -90, 90),
		between("longitude", request.Longitude, -180, 180),
		require((request.Latitude == nil) == (request.Longitude == nil), "latitude and longitude go together"),
		require(request.Location != nil || request.Latitude != nil, "location or coordinates are required"),
		require(reach > 0 && reach <= 200, "max_distance_km must be above 0 and at most 200"),
	); err != nil {
		return nil, err
	}
	var places []object
	for i, p := range pagesFor(request.Query, n) {
		places = append(places, object{
			"name": fmt.Sprintf("Simulated %s %d", request.Query, i+1), "description": p.text, "url": p.url, "phone": nil,
			"address":  fmt.Sprintf("%d Example Street, %s", i+1, valueOr(request.Location, "Exampleton")),
			"latitude": valueOr(request.Latitude, 10.5), "longitude": valueOr(request.Longitude, -20.25),
			"distance_km": reach * float64(i+1) / 20, "price_level": 1 + i%4, "timezone": "Etc/UTC", "open_now": true,
			"rating":        []string{"excellent", "great", "good", "fair"}[i%4],
			"opening_hours": object{"monday": []object{{"opens": "08:00", "closes": "18:00"}}, "sunday": []object{}},
		})
	}
	return parallelReply("search_id", "sku_place_search", 1, places), nil
}

func parallelResearch(_ *http.Request, request struct {
	Model     string `json:"model"`
	Input     string `json:"input"`
	Reasoning struct {
		Effort *string `json:"effort"`
	} `json:"reasoning"`
	Background bool `json:"background"`
}) (any, error) {
	if err := errors.Join(
		oneOf("model", &request.Model, "parallel"),
		length("input", &request.Input, 1, 20000),
		oneOf("reasoning.effort", request.Reasoning.Effort, "low", "medium", "high"),
		require(!request.Background, "background is not supported"),
	); err != nil {
		return nil, err
	}
	answer := fmt.Sprintf("This answer to “%.200s” is simulated: no research was done.", request.Input)
	cited := pagesFor(request.Input, 2)
	annotations := each(slices.Concat(cited, cited[:1]), func(p page) object {
		return object{"type": "url_citation", "url": p.url, "title": p.title, "start_index": 0, "end_index": 11}
	})
	return object{
		"id": "resp_sim", "object": "response", "model": "parallel", "status": "completed", "error": nil, "reasoning": nil,
		"output": []object{
			{"type": "web_search_call", "id": "ws_sim", "status": "completed", "action": object{"type": "search", "queries": []string{"simulated"}}},
			{"type": "message", "id": "msg_sim", "role": "assistant", "status": "completed",
				"content": []object{{"type": "output_text", "text": answer, "annotations": annotations}}},
		},
		"usage": object{"input_tokens": 12, "output_tokens": 20, "total_tokens": 32},
	}, nil
}
