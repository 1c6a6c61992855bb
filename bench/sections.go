package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

func (b *bench) throughput(ctx context.Context) error {
	out := &table{
		title:   "CPU per request (for translated and searches, the plain proxies run agent)",
		columns: []string{"CPU µs", "× proxy", "goal", "requests/s", "p50 ms", "p99 ms", "memory MB"},
	}
	for _, w := range b.corpus.mainWorkloads() {
		if !b.only.MatchString(w.name) {
			continue
		}
		err := b.withTargets(ctx, w.logged, func(targets []*target) error {
			results := b.compare(ctx, targets, w, b.connections)
			for _, r := range results {
				if r.err != nil {
					b.failure(out, w.name, r.target, r.err)
					continue
				}
				ratio := r.cpu / results[0].cpu
				cells := []string{
					whole(r.cpu), fmt.Sprintf("%.2f", ratio), verdict(r.target, ratio, w.goal),
					whole(r.perSecond), millis(r.p50), millis(r.p99), whole(r.residentKB / 1024),
				}
				if r.unlogged > 0 {
					cells = append(cells, fmt.Sprintf("(the log dropped %.0f records)", r.unlogged))
				}
				out.row(w.name, r.name, cells...)
				if r.kind == ours && b.profiles != "" {
					if err := b.profile(ctx, r.target, w); err != nil {
						return err
					}
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) streamMemory(ctx context.Context) error {
	out := &table{title: fmt.Sprintf("Memory per open stream, with %d open and the request log on", b.streams), columns: []string{"KB", "goal"}}
	for _, row := range []struct {
		name   string
		shape  shape
		goalKB float64
	}{{"open-small", smallShape, 65}, {"open-agent", agentShape, 110}} {
		if !b.only.MatchString(row.name) {
			continue
		}
		w := b.corpus.chatWorkload(row.name, row.shape)
		w.stream = true
		err := b.withTargets(ctx, true, func(targets []*target) error {
			for _, t := range targets {
				if kb, err := b.holdStreams(ctx, t, w); err != nil {
					b.failure(out, w.name, t, err)
				} else {
					out.row(w.name, t.name, whole(kb), verdict(t, kb, row.goalKB))
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// holdStreams opens streams a few at a time, stalls each after its first word,
// and returns how far the resident memory grew for each.
func (b *bench) holdStreams(ctx context.Context, t *target, w *workload) (float64, error) {
	b.mock.expect(w, nil)
	warm := newLoad(newExchange(t, w), 1)
	defer warm.close()
	if _, err := warm.run(ctx, 0); err != nil {
		return 0, err
	}
	before, err := t.quiet()
	if err != nil {
		return 0, err
	}

	release, opening := make(chan struct{}), make(chan struct{}, b.connections)
	b.mock.expect(w, release)
	l := newLoad(warm[0].exchange, b.streams)
	defer l.close()
	group, ctx := errgroup.WithContext(ctx)
	// Filling every slot at the end waits for the last streams to begin.
	for i := range len(l) + cap(opening) {
		select {
		case opening <- struct{}{}:
		case <-ctx.Done():
		}
		if i < len(l) && ctx.Err() == nil {
			group.Go(func() error {
				_, err := l[i].do(func() { <-opening })
				return err
			})
		}
	}
	during, err := t.quiet()
	close(release)
	return (during.residentKB - before.residentKB) / float64(len(l)), errors.Join(err, group.Wait())
}

func (b *bench) latency(ctx context.Context) error {
	out := &table{title: "Latency at one connection, beyond calling the mock directly", columns: []string{"p50 ms", "added ms", "goal"}}
	if b.tls {
		return nil // the load cannot call a TLS mock directly
	}
	sync, err := b.diskSync()
	if err != nil {
		return err
	}
	small := b.corpus.chatWorkload("latency", smallShape)
	// The pause keeps the first word apart from the end of the answer, which waits for the disk.
	first := small.with(func(w *workload) {
		w.name, w.stream, w.answer, w.pace = "first-token", true, b.corpus.answer(2), 10*time.Millisecond
	})
	live := first.with(func(w *workload) {
		w.name, w.live, w.header, w.baseline = "first-live", true, []string{"X-Tm-Tools: tako:search"}, first
	})
	direct := &target{name: "direct", url: &url.URL{Host: b.mock.server.Listener.Addr().String()}}
	for _, row := range []struct {
		*workload
		goalMicros float64
	}{{small, sync + 300}, {first, 300}, {live, 2000}} {
		if !b.only.MatchString(row.name) {
			continue
		}
		figure := func(r result) float64 {
			if row.stream {
				return r.firstWord
			}
			return r.p50
		}
		err := b.withTargets(ctx, true, func(targets []*target) error {
			results := b.compare(ctx, append([]*target{direct}, targets...), row.workload, 1)
			for _, r := range results {
				if added := figure(r) - figure(results[0]); r.err != nil {
					b.failure(out, row.name, r.target, r.err)
				} else {
					out.row(row.name, r.name, millis(figure(r)), millis(added), verdict(r.target, added/1000, row.goalMicros/1000))
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	if out.begun {
		out.row("disk sync", "4 KB append", millis(sync))
	}
	return nil
}

// diskSync is the median time to append a page and sync it, beside the databases.
func (b *bench) diskSync() (float64, error) {
	file, err := os.CreateTemp(b.dir, "sync")
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var took []float64
	for end, page := time.Now().Add(min(b.duration, time.Second)), make([]byte, 4096); took == nil || time.Now().Before(end); {
		start := time.Now()
		_, err := file.Write(page)
		if err := errors.Join(err, file.Sync()); err != nil {
			return 0, err
		}
		took = append(took, micros(time.Since(start)))
	}
	return median(took), nil
}

func (b *bench) startup(ctx context.Context) error {
	const name = "start"
	if !b.only.MatchString(name) {
		return nil
	}
	var (
		t             *target
		ready, idleMB []float64
	)
	for range b.runs {
		var err error
		if t, err = b.startToolgate(ctx, true); err != nil {
			return err
		}
		time.Sleep(time.Second)
		idle, err := resourcesOf(t.pid)
		t.stop()
		if err != nil {
			return err
		}
		ready, idleMB = append(ready, micros(t.ready)/1000), append(idleMB, idle.residentKB/1024)
	}
	out := &table{title: "Starting on an existing database", columns: []string{"ready ms", "goal", "idle MB", "goal"}}
	out.row(name, t.name, whole(median(ready)), verdict(t, median(ready), 200), whole(median(idleMB)), verdict(t, median(idleMB), 40))
	return nil
}
