package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/money"
)

const toolgateConfig = `listen: %[1]s
metrics: {listen: %[2]s}
database: %[3]q
providers:
  chat: {protocols: [chat], base_url: "%[4]s/v1", api_key: none}
  messages: {protocols: [messages], base_url: "%[4]s/v1", api_key: none}
  responses: {protocols: [responses], base_url: "%[4]s/v1", api_key: none}
models:
  bench-chat: {routes: [chat/bench], price: {input: %[5]d, output: %[6]d}}
  bench-messages: {routes: [messages/claude-sonnet-5-5], price: {input: %[5]d, output: %[6]d}}
  bench-responses: {routes: [responses/gpt-6-luna], price: {input: %[5]d, output: %[6]d}}
vendors:
  tako: {base_url: "%[4]s", api_key: none, calls_per_minute: 10000000}
`

// startToolgate serves a new prepaid organization, from a new database unless it is on PostgreSQL.
func (b *bench) startToolgate(ctx context.Context, logged bool) (*target, error) {
	t := &target{name: "toolgate", kind: ours, url: freeURL(), metrics: freeURL().Host}
	dir, err := os.MkdirTemp(b.dir, "data")
	if err != nil {
		return nil, err
	}
	program, config := filepath.Join(b.dir, "toolgate"), filepath.Join(dir, "toolgate.yaml")
	database := cmp.Or(b.postgres, filepath.Join(dir, "toolgate.db"))
	text := fmt.Appendf(nil, toolgateConfig, t.url.Host, t.metrics, database, b.mock.server.URL, inputPrice, outputPrice)
	if err := os.WriteFile(config, text, 0o600); err != nil {
		return nil, err
	}

	t.org, t.command = "bench-"+filepath.Base(dir), []string{program, "--config", config}
	create := []string{"org", "create", t.org, "--credit", "1000000"}
	if !logged {
		create = append(create, "--no-request-log")
	}
	if _, err := t.run(ctx, create...); err != nil {
		return nil, err
	}
	if t.key, err = t.run(ctx, "key", "create", "--org", t.org); err != nil {
		return nil, err
	}

	healthy := func(t *target) bool {
		_, err := t.get(ctx, t.url.Host, "/healthz")
		return err == nil
	}
	if err := b.launch(ctx, t, healthy, program, "serve", "--config", config); err != nil {
		return nil, err
	}
	stop := t.stop
	t.stop = func() {
		stop()
		_ = os.RemoveAll(dir)
	}
	return t, nil
}

// run runs one of toolgate's commands, and gives what it printed.
func (t *target) run(ctx context.Context, args ...string) (string, error) {
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, t.command[0], slices.Concat(t.command[1:], args)...)
	cmd.Env, cmd.Stderr = []string{}, &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("toolgate %s: %w: %s", args[0], err, &complaint)
	}
	return strings.TrimSpace(string(out)), nil
}

var controlClient = &http.Client{Transport: &http.Transport{}, Timeout: 10 * time.Minute}

func (t *target) get(ctx context.Context, host, path string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+host+path, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+t.key)
	resp, err := cmp.Or(t.browser, controlClient).Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: status %d: %s", path, resp.StatusCode, body)
	}
	return body, err
}

// books is what toolgate says of its own work.
type books struct {
	spent    money.Nanos
	unlogged float64 // records that the request log had no time to write
}

var droppedRecords = regexp.MustCompile(`(?m)^toolgate_request_log_dropped\w* (\S+)`)

func (t *target) books(ctx context.Context) (books, error) {
	if t.kind != ours {
		return books{}, nil
	}
	usage, err := t.get(ctx, t.url.Host, "/v1/usage?limit=1")
	if err != nil {
		return books{}, err
	}
	metrics, err := t.get(ctx, t.metrics, "/metrics")
	if err != nil {
		return books{}, err
	}
	match := droppedRecords.FindSubmatch(metrics)
	if match == nil {
		return books{}, fmt.Errorf("no metric matches %s", droppedRecords)
	}
	unlogged, err := strconv.ParseFloat(string(match[1]), 64)
	return books{money.Nanos(math.Round(gjson.GetBytes(usage, "month_spend_usd").Num * 1e9)), unlogged}, err
}

// profile records toolgate's CPU profile while it runs w.
func (b *bench) profile(ctx context.Context, t *target, w *workload) error {
	seconds := max(1, int(b.duration.Seconds()))
	b.mock.expect(w, nil)
	l := newLoad(newExchange(t, w), b.connections)
	defer l.close()
	loaded := make(chan error)
	go func() {
		_, err := l.run(ctx, time.Duration(seconds)*time.Second)
		loaded <- err
	}()
	data, err := t.get(ctx, t.metrics, fmt.Sprint("/debug/pprof/profile?seconds=", seconds))
	if err := cmp.Or(<-loaded, err, os.MkdirAll(b.profiles, 0o755)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(b.profiles, strings.ReplaceAll(w.name, "/", "_")+".pprof"), data, 0o644)
}
