package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/provider"
	"github.com/toolgate/toolgate/internal/transport"
)

// trial tries one provider's key: on one of its configured models or, if it has
// none, on a request that is free.
type trial struct {
	provider *catalog.Provider
	route    *catalog.Route

	took time.Duration
	err  error
}

// trialUsage is the most that a trial can use. OpenAI takes no lower output limit.
var trialUsage = llm.Usage{Input: 100, Output: 16}

func planTrials(cfg *config.Config, models *catalog.Catalog) (trials []*trial) {
	for _, p := range models.Providers() {
		t := &trial{provider: p}
		configuredRoutes(cfg, models, func(_ *catalog.Model, route *catalog.Route) {
			if route.Provider == p && t.route == nil {
				t.route = route
			}
		})
		trials = append(trials, t)
	}
	return trials
}

func (t *trial) what() string {
	if t.route == nil {
		return "its key"
	}
	return t.route.Model
}

func (t *trial) run(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	start := time.Now()
	switch {
	case t.route != nil:
		path, body := t.request()
		_, t.err = askProvider(ctx, t.provider, http.MethodPost, path, body)
	case t.provider.Kind == "openrouter": // it lists its models to anyone
		_, t.err = askProvider(ctx, t.provider, http.MethodGet, "/key", "")
	default:
		_, t.err = listModels(ctx, t.provider)
	}
	t.took = time.Since(start)
}

func (t *trial) request() (path, body string) {
	path, input, limit := "/chat/completions", "messages", "max_tokens"
	switch protocol := t.provider.Protocols[0]; {
	case protocol == llm.Messages:
		path = "/messages"
	case protocol == llm.Responses:
		path, input, limit = "/responses", "input", "max_output_tokens"
	case t.route.Quirks.MaxCompletionTokens:
		limit = "max_completion_tokens"
	}
	model, _ := json.Marshal(t.route.Model)
	return path, fmt.Sprintf(`{"model":%s,%q:[{"role":"user","content":"Say OK."}],%q:%d}`, model, input, limit, trialUsage.Output)
}

func listModels(ctx context.Context, p *catalog.Provider) (names []string, err error) {
	reply, err := askProvider(ctx, p, http.MethodGet, "/models", "")
	for _, id := range reply.Get("data.#.id").Array() {
		names = append(names, id.String())
	}
	return names, err
}

// askProvider's error says what to change. It leaves out the provider's own
// message, which may quote the key.
func askProvider(ctx context.Context, p *catalog.Provider, method, path, body string) (reply gjson.Result, err error) {
	request, err := http.NewRequestWithContext(ctx, method, p.BaseURL+path, strings.NewReader(body))
	if err != nil {
		return reply, err
	}
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	provider.Codec(p.Protocols[0]).Headers(request.Header, nil, p.APIKey, false)
	for name, value := range p.Headers {
		request.Header.Set(name, value)
	}
	response, err := transport.New(nil).RoundTrip(request)
	if err != nil {
		return reply, fmt.Errorf("cannot reach %s: %w", p.BaseURL, err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, 8<<20))
	reply = gjson.ParseBytes(text)
	switch status := response.StatusCode; {
	case err != nil:
		return reply, err
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return reply, fmt.Errorf("the key was refused (HTTP %d): check its api_key", status)
	case status == http.StatusPaymentRequired, status == http.StatusTooManyRequests:
		return reply, fmt.Errorf("the account is out of credit or over its rate (HTTP %d)", status)
	case status != http.StatusOK:
		return reply, fmt.Errorf("%s %s answered HTTP %d: check its base_url, protocols, key and model", method, request.URL, status)
	case !reply.IsObject() || reply.Get("error").IsObject():
		return reply, errors.New("its reply is not an answer: check its base_url")
	}
	return reply, nil
}
