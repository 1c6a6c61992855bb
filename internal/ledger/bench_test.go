//go:build unix

package ledger

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/store/storetest"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func eachEngineTimed(b *testing.B, run func(*testing.B, func(*testing.B) *world)) {
	for _, engine := range []struct {
		name   string
		source func(testing.TB) string
	}{{"sqlite", storetest.SQLite}, {"postgres", storetest.Postgres}} {
		b.Run(engine.name, func(b *testing.B) {
			run(b, func(b *testing.B) *world { return newWorld(b, engine.source(b)) })
		})
	}
}

// BenchmarkRequest is the ledger's part in a plain request of a prepaid
// organization: hold, settle, and wait for the sync. Run it with -cpu 1.
func BenchmarkRequest(b *testing.B) {
	eachEngineTimed(b, func(b *testing.B, open func(*testing.B) *world) {
		for _, clients := range []int{1, 32} {
			b.Run(fmt.Sprint(clients, "-clients"), func(b *testing.B) { requests(b, open(b), clients) })
		}
	})
}

func requests(b *testing.B, w *world, clients int) {
	w.setClock(time.Now())
	pipe := new(faultyPipe)
	l, org := w.node(pipe.install), w.prepaid(1_000_000*money.Dollar)
	var started atomic.Int64
	var wg sync.WaitGroup
	b.ReportAllocs()
	b.ResetTimer()
	before := cpuTime()
	for range clients {
		wg.Go(func() {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			entry := w.turn(org, 200_000)
			for started.Add(1) <= int64(b.N) {
				entry.RequestID, entry.At = NewID(), time.Now()
				hold, err := l.Hold(ctx, Want{Account: org, Max: cent})
				if err == nil {
					err = l.Settle(hold, entry).Wait(ctx)
				}
				if err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
	b.ReportMetric(float64((cpuTime()-before).Microseconds())/float64(b.N), "cpu-µs/op")
	b.ReportMetric(float64(pipe.syncs.Load())/float64(b.N), "syncs/op")
}

// BenchmarkFiveMillionEntries times reads and admission for an account with a long history.
func BenchmarkFiveMillionEntries(b *testing.B) {
	eachEngineTimed(b, func(b *testing.B, open func(*testing.B) *world) {
		w := open(b)
		l, org := w.node(), w.org(NewOrg{Credit: new(1_000_000 * money.Dollar), MonthlyCap: new(1_000_000 * money.Dollar)})
		const total, apart = 5_000_000, 200 * time.Millisecond
		start := w.now().Add(-total * apart)
		middle := start.Add(total / 2 * apart)
		entry := w.turn(org, 200_000)
		var old ID
		for i := range total {
			entry.At = start.Add(time.Duration(i) * apart)
			entry.RequestID = IDAt(entry.At)
			if entry.At.Equal(middle) {
				old = entry.RequestID
			}
			if receipt := l.Settle(Hold{}, entry); i%maxBatch == 0 || i == total-1 {
				w.must(receipt.Wait(b.Context()))
			}
		}

		ctx := b.Context()
		usage := func(q Query) func() (any, error) { return func() (any, error) { return l.Usage(ctx, org, q) } }
		for _, step := range []struct {
			name string
			run  func() (any, error)
		}{
			{"usage", usage(Query{})},
			{"usage-of-an-old-second", usage(Query{From: middle, To: middle.Add(time.Second)})},
			{"usage-deep-page", usage(Query{after: position{old, 1}})},
			{"generation", func() (any, error) { return l.Generation(ctx, org.ID, old) }},
			{"spend", func() (any, error) { return l.Spend(ctx, org.ID, start, w.now()) }},
			{"requests", func() (any, error) {
				requests, _, err := l.Requests(ctx, org.ID, Filter{})
				return requests, err
			}},
			{"requests-that-failed", func() (any, error) {
				requests, _, err := l.Requests(ctx, org.ID, Filter{Status: Failed})
				return requests, err
			}},
			{"admission", func() (any, error) {
				hold, err := l.Hold(ctx, search(org, 1<<30))
				l.Release(hold)
				return hold, err
			}},
		} {
			b.Run(step.name, func(b *testing.B) {
				for b.Loop() {
					if _, err := step.run(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	})
}
