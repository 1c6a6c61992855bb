package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/toolgate/toolgate/internal/money"
)

// sample is one run's figures, or their medians. Times are in microseconds.
type sample struct {
	cpu, perSecond, p50, p99, firstWord float64
	residentKB, unlogged                float64
}

// measure runs w against t once.
func (b *bench) measure(ctx context.Context, t *target, w *workload, connections int) (sample, error) {
	b.mock.expect(w, nil)
	l := newLoad(newExchange(t, w), connections)
	defer l.close()
	if _, err := l.run(ctx, b.duration/10); err != nil { // warms up, and checks replies in full
		return sample{}, err
	}
	booksBefore, err := t.books(ctx)
	if err != nil {
		return sample{}, err
	}
	before, err := t.quiet()
	if err != nil {
		return sample{}, err
	}

	start := time.Now()
	timings, err := l.run(ctx, b.duration)
	took := time.Since(start)
	if err != nil {
		return sample{}, err
	}

	after, err := t.quiet()
	if err != nil {
		return sample{}, err
	}
	booksAfter, err := t.books(ctx)
	if err != nil {
		return sample{}, err
	}
	n := len(timings)
	if got, want := booksAfter.spent-booksBefore.spent, money.Nanos(n)*w.cost(); t.kind == ours && got != want {
		return sample{}, fmt.Errorf("the ledger grew by %v for %d answers, want %v", got, n, want)
	}
	whole := func(t timing) float64 { return micros(t.whole) }
	return sample{
		cpu: micros(after.cpu-before.cpu) / float64(n), perSecond: float64(n) / took.Seconds(),
		p50: quantile(timings, 0.5, whole), p99: quantile(timings, 0.99, whole),
		firstWord:  quantile(timings, 0.5, func(t timing) float64 { return micros(t.firstWord) }),
		residentKB: after.residentKB, unlogged: booksAfter.unlogged - booksBefore.unlogged,
	}, nil
}

// quiet waits, up to a limit, for t to finish what it put off, so that work
// done after the replies is counted too.
func (t *target) quiet() (resources, error) {
	const tick = 20 * time.Millisecond
	if t.pid == 0 {
		return resources{}, nil
	}
	previous := -time.Hour
	for range 250 {
		now, err := resourcesOf(t.pid)
		if err != nil || now.cpu-previous < tick/20 {
			return now, err
		}
		previous = now.cpu
		time.Sleep(tick)
	}
	return resourcesOf(t.pid)
}

// result is a target's medians in one row, or why there are none.
type result struct {
	*target
	sample
	err error
}

// compare interleaves the runs of several targets, so that a change in the
// machine's speed touches them all alike.
func (b *bench) compare(ctx context.Context, targets []*target, w *workload, connections int) []result {
	targets = slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return t.adapt(w) == nil })
	results, samples := make([]result, len(targets)), make([][]sample, len(targets))
	for range b.runs {
		for i, t := range targets {
			if results[i].err == nil {
				s, err := b.measure(ctx, t, t.adapt(w), connections)
				results[i].err, samples[i] = err, append(samples[i], s)
			}
		}
	}
	for i, runs := range samples {
		results[i].target = targets[i]
		for _, field := range []func(*sample) *float64{
			func(s *sample) *float64 { return &s.cpu }, func(s *sample) *float64 { return &s.perSecond },
			func(s *sample) *float64 { return &s.p50 }, func(s *sample) *float64 { return &s.p99 },
			func(s *sample) *float64 { return &s.firstWord }, func(s *sample) *float64 { return &s.residentKB },
		} {
			*field(&results[i].sample) = quantile(runs, 0.5, func(s sample) float64 { return *field(&s) })
		}
		for _, s := range runs {
			results[i].unlogged += s.unlogged
		}
	}
	return results
}

func quantile[T any](list []T, q float64, value func(T) float64) float64 {
	sorted := slices.SortedFunc(slices.Values(list), func(a, b T) int { return cmp.Compare(value(a), value(b)) })
	return value(sorted[int(q*float64(len(sorted)))])
}

func median(list []float64) float64 { return quantile(list, 0.5, func(v float64) float64 { return v }) }

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
