package vendorsim

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// SearXNG simulates an instance with JSON turned on. As on a real one, a word of
// the query that starts with "!!" makes the reply a redirect.
func SearXNG(options Options) *Server {
	s := newServer(options)
	d := dialect{invalid: http.StatusBadRequest, failure: func(_ int, message string) any { return object{"error": message} }}
	s.handle("GET /search", d, func(r *http.Request, _ []byte) (any, error) { return searxngSearch(r.URL.Query()) })
	s.handle("POST /search", d, func(_ *http.Request, body []byte) (any, error) {
		form, _ := url.ParseQuery(string(body)) // a body that is not a form has no q
		return searxngSearch(form)
	})
	return s
}

func searxngSearch(form url.Values) (any, error) {
	query := form.Get("q")
	if form.Get("format") != "json" {
		return nil, statusError{http.StatusForbidden, "only format=json is simulated"}
	}
	if err := errors.Join(notBlank("q", query), oneOf("safesearch", new(form.Get("safesearch")), "", "0", "1", "2")); err != nil {
		return nil, err
	}
	for word := range strings.FieldsSeq(query) {
		if strings.HasPrefix(word, "!!") {
			return redirect("/elsewhere"), nil
		}
	}
	results := each(pagesFor(query, 20), func(p page) object {
		return object{
			"url": p.url, "title": p.title, "content": p.text, "publishedDate": p.date + "T00:00:00",
			"engine": "simulated", "engines": []string{"simulated"}, "score": 1, "category": "general", "template": "default.html",
		}
	})
	none := []object{}
	return object{
		"query": query, "results": results, "unresponsive_engines": none,
		"answers": none, "corrections": none, "infoboxes": none, "suggestions": none,
	}, nil
}

// Brave simulates Brave's web search.
func Brave(options Options) *Server {
	s := newServer(options)
	d := dialect{key: keyIn("X-Subscription-Token"), invalid: http.StatusUnprocessableEntity, failure: func(status int, message string) any {
		return object{"type": "ErrorResponse", "error": object{"code": "SIMULATED", "detail": message, "status": status}}
	}}
	s.handle("GET /res/v1/web/search", d, func(r *http.Request, _ []byte) (any, error) {
		form := r.URL.Query()
		query := form.Get("q")
		count, err := strconv.Atoi(cmp.Or(form.Get("count"), "20"))
		if err := errors.Join(err,
			length("q", &query, 1, 400),
			require(len(strings.Fields(query)) <= 50, "q has over 50 words"),
			between("count", &count, 1, 20),
			require(r.Header.Get("Accept") == "application/json", "Accept must be application/json"),
		); err != nil {
			return nil, err
		}
		return object{"type": "search", "web": object{"results": each(pagesFor(query, count), func(p page) object {
			if form.Get("text_decorations") != "false" {
				p.text = "<strong>" + p.text + "</strong>"
			}
			return object{"url": p.url, "title": p.title, "description": p.text, "page_age": p.date + "T00:00:00"}
		})}}, nil
	})
	return s
}

// Exa simulates Exa's search.
func Exa(options Options) *Server {
	s := newServer(options)
	d := dialect{key: keyIn("X-API-Key"), invalid: http.StatusBadRequest, failure: func(_ int, message string) any { return object{"error": message} }}
	s.handle("POST /search", d, posted(true, func(_ *http.Request, request struct {
		Query          string   `json:"query"`
		Type           *string  `json:"type"`
		NumResults     *int     `json:"numResults"`
		IncludeDomains []string `json:"includeDomains"`
		ExcludeDomains []string `json:"excludeDomains"`
		Contents       struct {
			Highlights json.RawMessage `json:"highlights"`
			Text       json.RawMessage `json:"text"`
		} `json:"contents"`
	}) (any, error) {
		if err := errors.Join(
			notBlank("query", request.Query),
			oneOf("type", request.Type, "auto", "fast", "instant"),
			between("numResults", request.NumResults, 1, 100),
		); err != nil {
			return nil, err
		}
		return object{"requestId": "sim", "results": each(pagesFor(request.Query, valueOr(request.NumResults, 10)), func(p page) object {
			result := object{"id": p.url, "url": p.url, "title": p.title, "publishedDate": p.date + "T00:00:00.000Z"}
			if request.Contents.Highlights != nil {
				result["highlights"] = []string{p.text}
			}
			if request.Contents.Text != nil {
				result["text"] = p.text
			}
			return result
		})}, nil
	}))
	return s
}

// Tavily simulates Tavily's search.
func Tavily(options Options) *Server {
	s := newServer(options)
	d := dialect{key: bearer, invalid: http.StatusBadRequest, failure: func(_ int, message string) any {
		return object{"detail": object{"error": message}}
	}}
	s.handle("POST /search", d, posted(false, func(_ *http.Request, request struct {
		Query       string  `json:"query"`
		SearchDepth *string `json:"search_depth"`
		MaxResults  *int    `json:"max_results"`
	}) (any, error) {
		if err := errors.Join(
			notBlank("query", request.Query),
			oneOf("search_depth", request.SearchDepth, "basic", "advanced", "fast", "ultra-fast"),
			between("max_results", request.MaxResults, 0, 20),
		); err != nil {
			return nil, err
		}
		results := each(pagesFor(request.Query, valueOr(request.MaxResults, 5)), func(p page) object {
			return object{"url": p.url, "title": p.title, "content": p.text, "score": 0.9}
		})
		return object{"query": request.Query, "results": results, "response_time": 0.1}, nil
	}))
	return s
}
