package vendorsim

import (
	"encoding/xml"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func exchange(t *testing.T, url, key, body string) (int, string) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, _ := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json"},
		"X-Api-Key": {key}, "X-Subscription-Token": {key}, "Authorization": {"Bearer " + key},
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(reply)
}

func TestRefusesWhatTheVendorsRefuse(t *testing.T) {
	const noul = `{"type":"noul","instructions":"i"}`
	for _, tt := range []struct {
		simulate   func(Options) *Server
		path, good string
		status     int
		message    string // its path in an error
		bad        []string
	}{
		{Tako, "/api/v3/search/", `{"query":"q"}`, 400, "error_message", []string{
			`{"query":" "}`, `{"query":"q","count":3}`, `{"query":"q","effort":"slow"}`, `{"query":"q","sources":["web"]}`, `{"query":"q","sources":{}}`,
			`{"query":"q","sources":{"web":{},"data":null}}`, `{"query":"q","sources":{"data":{"count":21}}}`, `{"query":"q","sources":{"data":{"snippet_max_chars":9}}}`}},
		{Parallel, "/v1/search", `{"search_queries":["q"]}`, 422, "error.message", []string{
			`{"objective":"o"}`, `{"search_queries":["q"],"max_results":5}`, `{"search_queries":["q"],"mode":"deep"}`, `{"search_queries":["1","2","3","4","5","6"]}`}},
		{Parallel, "/v1/extract", `{"urls":["https://example.com"]}`, 422, "error.message", []string{`{"urls":[]}`, `{"urls":["u"],"full_content":false}`}},
		{Parallel, "/v1/images/search", `{"search_queries":["q"]}`, 422, "error.message", []string{`{"search_queries":["1","2","3","4"]}`, `{"search_queries":["q"],"mode":"turbo"}`}},
		{Parallel, "/v1/places/search", `{"query":"q","latitude":0,"longitude":0}`, 422, "error.message", []string{
			`{"query":"q"}`, `{"query":"q","latitude":0}`, `{"query":"q","location":"Lyon","open_now":null}`, `{"query":"q","location":"Lyon","max_distance_km":0}`}},
		{Parallel, "/v1/decisions", `{"state":"s","questions":{"a":` + noul + `}}`, 422, "error.message", []string{
			`{"state":"s","questions":[` + noul + `]}`, `{"state":"s","questions":{"a b":` + noul + `}}`, `{"questions":{"a":` + noul + `}}`,
			`{"state":"s","questions":{"a":{"type":"choice","instructions":"i","criteria":["x","y"]}}}`}},
		{Parallel, "/v1/responses", `{"model":"parallel","input":"q","store":false}`, 400, "error.message", []string{
			`{"model":"other","input":"q"}`, `{"model":"parallel","input":""}`, `{"model":"parallel","input":"q","background":true}`}},
		{Exa, "/search", `{"query":"q"}`, 400, "error", []string{`{"query":"q","num_results":3}`}},
		{Tavily, "/search", `{"query":"q"}`, 400, "detail.error", []string{`{"query":"q","max_results":21}`}},
		{Brave, "/res/v1/web/search?q=q", "", 422, "error.detail", []string{"&count=21"}},
	} {
		sim := tt.simulate(Options{Key: "key"})
		server := httptest.NewServer(sim)
		t.Cleanup(server.Close)
		if status, reply := exchange(t, server.URL+tt.path, "key", tt.good); status != 200 || !strings.Contains(strings.ToLower(reply), "simulated") {
			t.Errorf("%s %s gave %d %s", tt.path, tt.good, status, reply)
		}
		if status, _ := exchange(t, server.URL+tt.path, "wrong", tt.good); status != 401 {
			t.Errorf("%s with a wrong key gave %d", tt.path, status)
		}
		for _, body := range tt.bad {
			path := tt.path
			if tt.good == "" {
				path, body = path+body, ""
			}
			if status, reply := exchange(t, server.URL+path, "key", body); status != tt.status || gjson.Get(reply, tt.message).Str == "" {
				t.Errorf("%s %s gave %d %s", path, body, status, reply)
			}
		}
		if sim.Count() != 2+len(tt.bad) || sim.Calls() != nil {
			t.Errorf("%s counted %d calls, and kept %d unasked", tt.path, sim.Count(), len(sim.Calls()))
		}
	}
}

func TestScriptIsForValidCallsOnly(t *testing.T) {
	sim := SearXNG(Options{Record: true})
	server := httptest.NewServer(sim)
	defer server.Close()
	sim.Script(Reply{Status: 500})
	for i, tt := range []struct {
		query  string
		status int
	}{{"q=a", 403}, {"format=json", 400}, {"format=json&q=a", 500}, {"format=json&q=a", 200}, {"format=json&q=a+!!g", 302}} {
		if status, _ := exchange(t, server.URL+"/search?"+tt.query, "", ""); status != tt.status || (sim.Calls()[i].Refused != "") != (i < 2) {
			t.Errorf("%s gave %d, recorded as %+v", tt.query, status, sim.Calls()[i])
		}
	}
}

func TestCardsLinkToCharts(t *testing.T) {
	server := httptest.NewServer(http.StripPrefix("/tako", Tako(Options{})))
	defer server.Close()
	for query, title := range map[string]string{
		"US CPI": "inflation", "Unemployment now": "unemployment", "Nvidia revenue": "revenue", "Treasury yields": "yield", `<b>rain & \"snow\"`: "<b>rain",
	} {
		_, reply := exchange(t, server.URL+"/tako/api/v3/search", "key", `{"query":"`+query+`"}`)
		card := gjson.Get(reply, "cards.0")
		if !strings.Contains(card.Get("title").Str, title) {
			t.Errorf("%s found %s", query, card)
		}
		for _, link := range []string{"webpage_url", "embed_url", "image_url"} {
			status, page := exchange(t, card.Get(link).Str, "", "")
			if status != 200 || !strings.Contains(page, "</svg>") || !strings.Contains(page, "Simulated data") || strings.Contains(page, "<b>") || strings.Contains(page, "NaN") {
				t.Errorf("the %s of %s is %d %s", link, query, status, page)
			}
			if err := xml.Unmarshal([]byte(page), new(struct{})); link == "image_url" && err != nil {
				t.Errorf("the image of %s is not XML: %v", query, err)
			}
		}
	}
}
