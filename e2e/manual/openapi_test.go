package manual

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/tool"
)

func description(t *testing.T) *openapi3.T {
	t.Helper()
	loader := openapi3.NewLoader()
	doc, err := loader.LoadFromData([]byte(read(t, "docs/openapi.yaml")))
	if err == nil {
		err = doc.Validate(loader.Context)
	}
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

// operations lists what the description has, each as "METHOD /path".
func operations(doc *openapi3.T) (names []string) {
	for path, item := range doc.Paths.Map() {
		for method := range item.Operations() {
			names = append(names, method+" "+path)
		}
	}
	return names
}

// A server does not list its routes, so they are read from the tables in its source.
func TestEveryRouteIsDescribed(t *testing.T) {
	served := []string{"GET /v1/models/{model}"}
	for _, m := range matches(`"(/\S+)": +\{http\.Method(\w+)`, read(t, "internal/api/server.go")) {
		served = append(served, strings.ToUpper(m[2])+" /v1"+m[1])
	}
	for _, m := range matches(`"(/\S+)": +(\{".*)`, read(t, "internal/admin/admin.go")) {
		for _, method := range matches(`"([A-Z]+)":`, m[2]) {
			served = append(served, method[1]+" /admin/v1"+m[1])
		}
	}
	for _, m := range matches(`Handle(?:Func)?\("([A-Z]+ /\S+)"`, read(t, "internal/gateway/routes.go")) {
		if !strings.Contains(m[1], "/debug/pprof/") {
			served = append(served, m[1])
		}
	}
	sameNames(t, "operations", operations(description(t)), served)
}

func TestEveryToolParameterIsDescribed(t *testing.T) {
	gw := gt.Start(t, gt.Options{Config: "vendors: {parallel: {search_modes: [turbo, fast, basic, advanced]}}"})
	var described, served []string
	for _, entry := range description(t).Components.Schemas["ServerTool"].Value.OneOf {
		for _, kind := range entry.Value.Properties["type"].Value.Enum {
			for name, parameter := range entry.Value.Properties["parameters"].Value.Properties {
				p := parameter.Value
				var most float64
				if p.Max != nil {
					most = *p.Max
				}
				if p.Items != nil {
					p = p.Items.Value
				}
				described = append(described, fmt.Sprint(kind, " ", name, " ", most, p.Enum))
			}
		}
	}
	for _, info := range gw.App.Tools.List("acme") {
		for _, p := range info.Params {
			most := 0
			if p.Kind == tool.Whole {
				most = p.Max
			}
			served = append(served, fmt.Sprint(info.Type, " ", p.Name, " ", most, p.Options))
		}
	}
	sameNames(t, "parameters", described, served)
}

func sameNames(t *testing.T, what string, described, actual []string) {
	t.Helper()
	slices.Sort(described)
	slices.Sort(actual)
	if actual = slices.Compact(actual); !slices.Equal(described, actual) {
		t.Errorf("the %s described:\n%s\nbut found:\n%s", what, strings.Join(described, "\n"), strings.Join(actual, "\n"))
	}
}

func TestTheServerAnswersAsDescribed(t *testing.T) {
	gw := gt.Start(t, gt.Options{Org: gt.Org{Credit: gt.NotPrepaid}, Config: `
admin: {token: ` + adminToken + `}
models:
  tm/any: {composite: [chat-model]}
  own: {routes: [chat/own], dedicated_to: acme}
  tiered: {routes: [chat/tiered], max_output: 100, price: {input: 1, output: 1, tiers: [{above: 10, input: 2}]}}`})
	api := &describedAPI{t: t, doc: description(t), client: gw.Client}

	var searched *gt.Response
	for _, surface := range [][2]string{
		{"/v1/chat/completions", `"model":"messages-model","messages":[{"role":"user","content":"US CPI?"}]`},
		{"/v1/messages", `"model":"responses-model","max_tokens":99,"messages":[{"role":"user","content":"US CPI?"}]`},
		{"/v1/responses", `"model":"chat-model","input":"US CPI?"`},
	} {
		operation, fields := "POST "+surface[0], surface[1]
		api.call(200, operation, "", `{`+fields+`,"plugins":[{}]}`)
		api.call(200, operation, "", `{`+fields+`}`, "x-tm-tools: parallel:extract")
		searched = api.call(200, operation, "", `{`+fields+`,"tools":[{"type":"tako:search","parameters":{"count":2}}]}`)
		api.call(400, operation, "", `{`+fields+`}`, "x-tm-tools: nothing")
		api.call(404, operation, "", `{"model":"nothing","input":"Hi","messages":[{"role":"user","content":"Hi"}],"max_tokens":9}`)
	}
	const hello = `"messages":[{"role":"user","content":"Hi"}]}`
	live := gw.Post("/v1/chat/completions", `{"model":"chat-model","stream":true,`+hello, "x-tm-tools: tako:search", "x-tm-stream: live").OK()
	for _, event := range live.Events {
		if strings.HasPrefix(event.Data, "{") {
			api.checkBody("a live chunk", api.doc.Components.Schemas["ChatCompletion"].Value, event.Data)
		}
	}
	unpriced := api.call(200, "POST /v1/chat/completions", "", `{"model":"chat/unlisted",`+hello)
	api.call(200, "POST /v1/messages/count_tokens", "", `{"model":"chat-model",`+hello)
	api.call(200, "POST /v1/conversations", "", `{}`)
	api.call(200, "GET /v1/models", "", "")
	api.call(200, "GET /v1/models/{model}", "tiered", "")
	for _, answer := range []*gt.Response{searched, unpriced} {
		api.call(200, "GET /v1/generation", "?id="+answer.Get("id").Str, "")
	}
	api.call(404, "GET /v1/generation", "?id=nothing", "")
	api.call(200, "GET /v1/usage", "?limit=20", "")
	api.call(200, "GET /v1/key", "", "")
	api.call(200, "GET /healthz", "", "")
	api.call(200, "GET /readyz", "", "")
	api.call(401, "GET /metrics", "", "")
	api.call(401, "GET /admin/v1/orgs", "", "")

	api.client = gw.WithKey(adminToken)
	api.call(401, "GET /v1/key", "", "")
	api.call(200, "GET /metrics", "", "")
	api.call(201, "POST /admin/v1/orgs", "", `{"name":"b","credit_usd":"1.5","monthly_cap_usd":9,"request_log":false}`)
	api.call(409, "POST /admin/v1/orgs", "", `{"name":"b"}`)
	api.call(200, "GET /admin/v1/orgs", "", "")
	api.call(200, "GET /admin/v1/orgs/{org}", "b", "")
	api.call(200, "PATCH /admin/v1/orgs/{org}", "b", `{"monthly_cap_usd":null,"request_log":true}`)
	api.call(400, "POST /admin/v1/orgs/{org}/credits", "b", `{"amount_usd":1}`)
	api.call(201, "POST /admin/v1/orgs/{org}/credits", "b", `{"amount_usd":1,"note":"n","idempotency_key":"k"}`)
	api.call(200, "POST /admin/v1/orgs/{org}/credits", "b", `{"amount_usd":1}`, "Idempotency-Key: k")
	api.call(200, "GET /admin/v1/orgs/{org}/credits", "b", "")
	api.call(200, "GET /admin/v1/orgs/{org}/usage", "acme", "")
	key := api.call(201, "POST /admin/v1/orgs/{org}/keys", "b", `{"name":"ci"}`).Get("id").Str
	api.call(200, "GET /admin/v1/orgs/{org}/keys", "b", "")
	api.call(200, "GET /admin/v1/keys/{id}", key, "")
	api.call(200, "DELETE /admin/v1/keys/{id}", key, "")
	api.call(200, "POST /admin/v1/orgs/{org}/members", "b", `{"name":"b","email":"b@example.com"}`)
	api.call(200, "GET /admin/v1/orgs/{org}/members", "b", "")
	api.call(204, "DELETE /admin/v1/orgs/{org}/members/{member}", "b", "")

	sameNames(t, "operations called", operations(api.doc), api.called)
}

func TestAnUndescribedFieldIsFound(t *testing.T) {
	schemas := description(t).Components.Schemas
	for name, body := range map[string]string{
		"UsagePage":      `{"held_usd":0,"data":[{"cost":1,"new":1}]}`,
		"ChatCompletion": `{"id":"a","usage":{"prompt_tokens":1,"new":1}}`,
	} {
		var value any
		_ = json.Unmarshal([]byte(body), &value)
		if got := undescribed("", schemas[name].Value, value); len(got) != 1 || !strings.HasSuffix(got[0], ".new") {
			t.Errorf("in %s, found %q", name, got)
		}
	}
}

// describedAPI calls the gateway, and holds each exchange against the description.
type describedAPI struct {
	t      *testing.T
	doc    *openapi3.T
	client gt.Client
	called []string
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// call takes as argument either a query, or the value of every parameter in the path.
func (a *describedAPI) call(status int, operation, argument, body string, header ...string) *gt.Response {
	a.t.Helper()
	a.called = append(a.called, operation)
	method, template, _ := strings.Cut(operation, " ")
	path, parameters := pathParameter.ReplaceAllString(template, argument), map[string]string{}
	for _, m := range pathParameter.FindAllStringSubmatch(template, -1) {
		parameters[m[1]] = argument
	}
	if len(parameters) == 0 {
		path += argument
	}
	got := a.client.Do(method, path, body, header...)
	if got.Status != status {
		a.t.Fatalf("%s: got %d, want %d: %s", operation, got.Status, status, got.Body)
	}

	item := a.doc.Paths.Value(template)
	route := &routers.Route{Spec: a.doc, Path: template, PathItem: item, Method: method, Operation: item.GetOperation(method)}
	options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	request := &openapi3filter.RequestValidationInput{
		Request: httptest.NewRequest(method, path, strings.NewReader(body)), PathParams: parameters, Route: route, Options: options,
	}
	request.Request.Header.Set("Content-Type", "application/json")
	if err := openapi3filter.ValidateRequest(a.t.Context(), request); err != nil {
		a.t.Errorf("%s: %v", operation, err)
	}
	response := &openapi3filter.ResponseValidationInput{RequestValidationInput: request, Status: status, Header: got.Header, Options: options}
	if err := openapi3filter.ValidateResponse(a.t.Context(), response.SetBodyBytes([]byte(got.Body))); err != nil {
		a.t.Fatalf("%s: %v", operation, err)
	}

	described := route.Operation.Responses.Status(status)
	if described == nil {
		described = route.Operation.Responses.Default()
	} else if status >= http.StatusBadRequest {
		return got
	}
	if media := described.Value.Content.Get("application/json"); media != nil {
		a.checkBody(operation, media.Schema.Value, got.Body)
	}
	for name := range got.Header {
		if name = strings.ToLower(name); strings.HasPrefix(name, "x-tm-") && described.Value.Headers[name] == nil {
			a.t.Errorf("%s: the header %s is not described", operation, name)
		}
	}
	return got
}

func (a *describedAPI) checkBody(what string, schema *openapi3.Schema, body string) {
	a.t.Helper()
	var value any
	err := json.Unmarshal([]byte(body), &value)
	if err == nil {
		err = schema.VisitJSON(value)
	}
	if fields := undescribed("", schema, value); err != nil || fields != nil {
		a.t.Errorf("%s: fields not described: %q; error: %v", what, fields, err)
	}
}

// protocolFields are OpenAI's and Anthropic's, which the description leaves to their makers.
var protocolFields = strings.Fields(`id object created created_at model index finish_reason logprobs role content refusal
	annotations type text name input stop_reason stop_sequence status error incomplete_details instructions max_output_tokens
	metadata parallel_tool_calls temperature top_p store tool_choice tools total_tokens
	prompt_tokens completion_tokens prompt_tokens_details completion_tokens_details
	input_tokens output_tokens input_tokens_details output_tokens_details
	cache_read_input_tokens cache_creation_input_tokens cache_creation`)

// undescribed lists the fields that a schema does not name. Validation alone would let them pass.
func undescribed(path string, schema *openapi3.Schema, value any) (fields []string) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			if schema.Items != nil {
				fields = append(fields, undescribed(path+"[]", schema.Items.Value, element)...)
			}
		}
	case map[string]any:
		properties := openapi3.Schemas{}
		maps.Copy(properties, schema.Properties)
		for _, part := range schema.AllOf {
			maps.Copy(properties, part.Value.Properties)
		}
		open := schema.AdditionalProperties.Has != nil && *schema.AdditionalProperties.Has
		for name, member := range value {
			switch property := properties[name]; {
			case property != nil:
				fields = append(fields, undescribed(path+"."+name, property.Value, member)...)
			case len(properties) > 0 && (!open || !slices.Contains(protocolFields, name)):
				fields = append(fields, path+"."+name)
			}
		}
	}
	return fields
}
