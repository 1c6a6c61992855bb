package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// input is one kind of request, on each surface that it can be written for.
type input struct {
	name   string
	bodies map[protocol]string
	header []string
	words  int
	tenth  string // the input that this one is ten times the size of
}

func (c *corpus) wideInputs() []input {
	generate := func(name, tenth string, words int, s shape) input {
		in := input{name: name, tenth: tenth, words: words, bodies: map[protocol]string{}}
		for _, p := range protocols {
			in.bodies[p] = c.body(p, s)
		}
		return in
	}
	return []input{
		generate("1MB", "", 200, shape{system: 4000, tools: 1, rounds: 115, resultBytes: 7500}),
		generate("10MB", "1MB", 200, shape{system: 40000, tools: 10, rounds: 1150, resultBytes: 7500}),
		generate("1-image", "", 200, shape{system: 100, images: 1}),
		generate("10-images", "1-image", 200, shape{system: 100, images: 10}),
		generate("unicode-100KB", "", 200, shape{system: 4000, tools: 1, rounds: 20, resultBytes: 5000, nonASCII: true}),
		generate("unicode-1MB", "unicode-100KB", 200, shape{system: 40000, tools: 10, rounds: 200, resultBytes: 5000, nonASCII: true}),
		generate("20-tools", "", 200, shape{system: 100, tools: 20}),
		generate("200-tools", "20-tools", 200, shape{system: 100, tools: 200}),
		generate("500-messages", "", 200, shape{system: 100, messages: 500}),
		generate("5000-messages", "500-messages", 200, shape{system: 100, messages: 5000}),
		generate("5000-tokens", "", 5000, smallShape),
		generate("50000-tokens", "5000-tokens", 50000, smallShape),
	}
}

func readInputs(dir string) ([]input, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var inputs []input
	for _, entry := range entries {
		name, isJSON := strings.CutSuffix(entry.Name(), ".json")
		if !isJSON || strings.HasSuffix(name, ".headers") {
			continue
		}
		body, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		about, err := os.ReadFile(filepath.Join(dir, name+".headers.json"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		surface := chat
		if path := gjson.GetBytes(about, "path").Str; strings.Contains(path, "/messages") || gjson.GetBytes(body, "system").Exists() {
			surface = messages
		} else if gjson.GetBytes(body, "input").Exists() {
			surface = responses
		}
		in := input{name: name, words: 200, bodies: map[protocol]string{surface: string(body)}}
		// The load sets the headers that choose the key, the tools and the framing.
		own := strings.Fields("authorization x-api-key x-tm-tools host connection content-length content-type accept-encoding anthropic-version")
		for key, value := range gjson.GetBytes(about, "headers").ForEach {
			if !slices.Contains(own, strings.ToLower(key.Str)) {
				in.header = append(in.header, key.Str+": "+value.Str)
			}
		}
		inputs = append(inputs, in)
	}
	return inputs, nil
}

// wideWorkloads gives every pairing in every mode. Live differs from streamed only
// when a server tool is on.
func (c *corpus) wideWorkloads(in input) []*workload {
	var all []*workload
	for _, surface := range slices.Sorted(maps.Keys(in.bodies)) {
		relay := workload{surface: surface, provider: surface, body: in.bodies[surface], header: in.header, answer: c.answer(in.words)}
		baselines := map[bool]*workload{false: &relay, true: relay.with(func(w *workload) { w.stream = true })}
		for _, provider := range protocols {
			for _, mode := range []string{"whole", "streamed", "whole+tool", "streamed+tool", "live+tool"} {
				all = append(all, relay.with(func(w *workload) {
					w.name, w.provider = fmt.Sprintf("%s/%s-%s/%s", in.name, surface, provider, mode), provider
					w.stream, w.live = !strings.HasPrefix(mode, "whole"), strings.HasPrefix(mode, "live")
					w.baseline = baselines[w.stream]
					if strings.HasSuffix(mode, "+tool") {
						w.searches = 1
					}
				}))
			}
		}
	}
	return all
}

// wideRun keeps the figures that later rows are compared with.
type wideRun struct {
	*bench
	out      *table
	cpu      map[string]float64    // toolgate's, by row
	growthKB map[string]float64    // its peak memory over idle, by input
	proxy    map[*workload]float64 // the bare proxy's CPU, by baseline
}

func (b *bench) wide(ctx context.Context) error {
	inputs := b.corpus.wideInputs()
	if b.bodies != "" {
		more, err := readInputs(b.bodies)
		if err != nil {
			return err
		}
		inputs = append(inputs, more...)
	}
	run := &wideRun{bench: b, cpu: map[string]float64{}, growthKB: map[string]float64{}, proxy: map[*workload]float64{}, out: &table{
		title:   "input/surface-provider/mode, with the request log off. +tool is one search in two turns; the proxy relays the body once.",
		columns: []string{"CPU µs", "× proxy", "p50 ms", "× a tenth", "goal"}, width: 60,
	}}
	for _, in := range inputs {
		if err := run.input(ctx, in); err != nil {
			return err
		}
	}
	return nil
}

func (run *wideRun) input(ctx context.Context, in input) error {
	workloads := slices.DeleteFunc(run.corpus.wideWorkloads(in), func(w *workload) bool { return !run.only.MatchString(w.name) })
	if len(workloads) == 0 {
		return nil
	}
	proxy, err := run.startProxy(ctx)
	if err != nil {
		return err
	}
	defer proxy.stop()
	gateway, err := run.startToolgate(ctx, false)
	if err != nil {
		return err
	}
	defer gateway.stop()
	idle, err := gateway.quiet()
	if err != nil {
		return err
	}

	for _, w := range workloads {
		if run.proxy[w.baseline] == 0 {
			r := run.compare(ctx, []*target{proxy}, w, run.connections)[0]
			if r.err != nil {
				return fmt.Errorf("the bare proxy on %s: %w", w.name, r.err)
			}
			run.proxy[w.baseline] = r.cpu
		}
		r := run.compare(ctx, []*target{gateway}, w, run.connections)[0]
		if r.err == nil && run.profiles != "" {
			r.err = run.profile(ctx, gateway, w)
		}
		if r.err != nil {
			run.failure(run.out, w.name, gateway, r.err)
			continue
		}
		run.cpu[w.name] = r.cpu
		cells := []string{whole(r.cpu), fmt.Sprintf("%.1f", r.cpu/run.proxy[w.baseline]), millis(r.p50)}
		tenth := run.cpu[in.tenth+strings.TrimPrefix(w.name, in.name)]
		run.out.row(w.name, gateway.name, append(cells, scaling(gateway, r.cpu, tenth)...)...)
	}

	used, err := resourcesOf(gateway.pid)
	if err != nil {
		return err
	}
	growth := used.peakKB - idle.residentKB
	run.growthKB[in.name] = growth
	cells := append([]string{whole(growth/1024) + " MB", "", ""}, scaling(gateway, growth, run.growthKB[in.tenth])...)
	run.out.row(in.name+": peak memory over idle", gateway.name, cells...)
	return ctx.Err()
}

// scaling says whether ten times the input cost at most ten times as much.
func scaling(t *target, cost, ofTenth float64) []string {
	if ofTenth <= 0 {
		return nil
	}
	return []string{fmt.Sprintf("%.1f", cost/ofTenth), verdict(t, cost/ofTenth, 10)}
}
