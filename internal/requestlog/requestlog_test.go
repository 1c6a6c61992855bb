package requestlog

import (
	"bytes"
	"crypto/rand"
	seeded "math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/store/storetest"
)

type fixture struct {
	testing.TB
	source     string
	org, other int64
}

func newFixture(t testing.TB, source string) *fixture {
	f := &fixture{TB: t, source: source}
	accounts := account.New(storetest.Open(t, source))
	for name, id := range map[string]*int64{"one": &f.org, "other": &f.other} {
		a, err := accounts.Personal(t.Context(), name)
		f.must(err)
		*id = a.ID
	}
	return f
}

func eachEngine(t *testing.T, test func(*fixture)) {
	storetest.Each(t, func(t *testing.T, source string) { test(newFixture(t, source)) })
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// open returns the log as another process would have it. It writes only when flushed, unless started.
func (f *fixture) open(options Options) *Log {
	db := storetest.Open(f.TB, f.source)
	l, err := Open(f.Context(), db, account.New(db), options)
	f.must(err)
	f.Cleanup(func() { _ = l.Close() })
	return l
}

func add(l *Log, accountID int64, body []byte) ledger.ID {
	id := ledger.NewID()
	l.Append(Record{AccountID: accountID, RequestID: id, Kind: Request, Body: [][]byte{body}})
	return id
}

func (f *fixture) read(l *Log, accountID int64, id ledger.ID) *Transcript {
	f.Helper()
	transcript, err := l.Read(f.Context(), accountID, id)
	f.must(err)
	return transcript
}

func (f *fixture) kept(l *Log, accountID int64, id ledger.ID) bool {
	return len(f.read(l, accountID, id).Turns) > 0
}

func (f *fixture) count(l *Log, query string) int64 {
	n, err := store.Column[int64](l.db.Row(f.Context(), query))
	f.must(err)
	return n
}

// noise does not compress, so it is stored as it is.
func noise(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

func TestRequestIsReadBackWhole(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		l := f.open(Options{})
		request, first, second := ledger.NewID(), ledger.NewID(), ledger.NewID()
		large, reused := noise(2*chunkSize+100), []byte("to a")
		record := func(turn ledger.ID, kind Kind, body ...[]byte) {
			l.Append(Record{AccountID: f.org, RequestID: turn, ParentID: request, Kind: kind, Body: body})
			add(l, f.other, []byte("in between"))
		}
		record(first, Request, reused)
		copy(reused, "to b")
		record(first, Request, nil, reused[:2], reused[2:])
		record(first, Response, []byte("data: 1\n"))
		l.Flush(f.Context())
		record(first, Response, []byte("data: 2\n"))
		record(second, Request, large)
		l.Append(Record{AccountID: f.org, RequestID: request, Kind: Answer, Body: [][]byte{[]byte("done")}})
		f.must(l.Close())

		elsewhere := f.open(Options{})
		got := f.read(elsewhere, f.org, request)
		want := &Transcript{Answer: []byte("done"), Turns: []Turn{
			{ID: first, Request: []byte("to a")},
			{ID: first, Request: []byte("to b"), Response: []byte("data: 1\ndata: 2\n")},
			{ID: second, Request: large},
		}}
		if !cmp.Equal(want, got, cmp.Comparer(bytes.Equal)) {
			f.Errorf("read back %.40q", got)
		}
		if f.kept(elsewhere, f.other, request) {
			f.Error("another account can read it")
		}
	})
}

func TestRecordsAreWrittenUnasked(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		l, elsewhere := f.open(Options{}), f.open(Options{})
		l.Start()
		last := add(l, f.org, []byte("a request"))
		for deadline := time.Now().Add(30 * time.Second); !f.kept(elsewhere, f.org, last); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				f.Fatal("the last record was never written")
			}
		}
	})
}

func TestRepeatsOfAConversationAreCompressedTogether(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		l, conversation := f.open(Options{}), make([]byte, 100_000)
		_, _ = seeded.NewChaCha8([32]byte{}).Read(conversation)
		for range 25 {
			add(l, f.org, conversation)
		}
		l.Flush(f.Context())
		if stored := f.count(l, `SELECT total FROM log_size`); stored == 0 || stored > 1_250_000 {
			f.Errorf("2.5 MB of one conversation took %d bytes", stored)
		}
	})
}

func TestOptOutErasesWhatIsStoredAndWhatIsQueued(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		gateway, command := f.open(Options{}), f.open(Options{})
		secret, unrelated := noise(100), noise(100)
		for range removeAtOnce + 1 {
			add(gateway, f.org, append(noise(5000), secret...))
			gateway.Flush(f.Context())
		}
		others := add(gateway, f.other, unrelated)
		gateway.Flush(f.Context())
		if !store.IsPostgres(f.source) && !f.onDisk(secret) {
			f.Fatal("the test cannot see records in the files")
		}

		add(gateway, f.org, secret)
		f.must(command.SetEnabled(f.Context(), f.org, false))
		gateway.Flush(f.Context())
		add(gateway, f.org, secret) // from a request that began before the change
		f.must(command.SetEnabled(f.Context(), f.org, false))
		f.must(command.SetEnabled(f.Context(), f.org, true))
		gateway.Flush(f.Context())

		if blocks, rows := f.count(gateway, `SELECT count(*) FROM log_blocks`), f.count(gateway, `SELECT count(*) FROM log_requests`); blocks != 1 || rows != 1 {
			f.Errorf("%d blocks of %d requests are left, want the other account's one", blocks, rows)
		}
		if !store.IsPostgres(f.source) && f.onDisk(secret) {
			f.Error("an erased record is still in a file")
		}
		if !f.kept(gateway, f.other, others) || !f.kept(gateway, f.org, add(gateway, f.org, unrelated)) {
			f.Error("the other account's record, or one from after opting in again, is missing")
		}
	})
}

func (f *fixture) onDisk(text []byte) bool {
	names, err := filepath.Glob(f.source + "*")
	f.must(err)
	for _, name := range names {
		data, err := os.ReadFile(name)
		f.must(err)
		if bytes.Contains(data, text) {
			return true
		}
	}
	return false
}

func TestOptOutRacingAWriterLeavesNothing(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		gateway, command := f.open(Options{}), f.open(Options{})
		for range 10 {
			f.must(command.SetEnabled(f.Context(), f.org, true))
			var wg sync.WaitGroup
			wg.Go(func() {
				for range 10 {
					add(gateway, f.org, noise(1000))
					gateway.Flush(f.Context())
				}
			})
			f.must(command.SetEnabled(f.Context(), f.org, false))
			wg.Wait()
			if blocks := f.count(gateway, `SELECT count(*) FROM log_blocks`); blocks != 0 {
				f.Fatalf("%d blocks outlived the opt-out", blocks)
			}
		}
	})
}

func TestSweepFinishesAnInterruptedOptOut(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		l := f.open(Options{})
		id := add(l, f.org, []byte("hello"))
		l.Flush(f.Context())
		_, err := l.main.Exec(f.Context(), `UPDATE accounts SET request_log = ?, opted_out_at = ?`, false, time.Now())
		f.must(err)
		if f.must(l.sweep(f.Context())); f.kept(l, f.org, id) {
			f.Error("the record is still there")
		}
	})
}

func TestRecordsExpire(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		for _, tt := range []struct{ setting, kept time.Duration }{{0, 30 * 24 * time.Hour}, {time.Hour, time.Hour}} {
			l, now := f.open(Options{Retention: tt.setting}), time.Now()
			l.now = func() time.Time { return now }
			id := add(l, f.org, []byte("hello"))
			l.Flush(f.Context())

			now = now.Add(tt.kept)
			if f.must(l.sweep(f.Context())); !f.kept(l, f.org, id) {
				f.Errorf("gone within %v", tt.kept)
			}
			if now = now.Add(time.Second); f.kept(l, f.org, id) {
				f.Errorf("readable after %v", tt.kept)
			}
			f.must(l.sweep(f.Context()))
			if left := f.count(l, `SELECT total + (SELECT count(*) FROM log_blocks) FROM log_size`); left != 0 {
				f.Errorf("still stored after %v", tt.kept)
			}
		}
		if _, err := Open(f.Context(), nil, nil, Options{Retention: MaxRetention + 1}); err == nil {
			f.Error("more than 30 days was accepted")
		}
	})
}

func TestOldestRecordsMakeRoom(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		l := f.open(Options{MaxBytes: 110_000})
		var ids []ledger.ID
		for range 8 {
			ids = append(ids, add(l, f.org, noise(20_000)))
			l.Flush(f.Context())
		}
		for i, id := range ids {
			if got, want := f.kept(l, f.org, id), i >= 3; got != want {
				f.Errorf("record %d kept: %v, want %v", i, got, want)
			}
		}
	})
}

func TestOverloadAndOutageDropAndCount(t *testing.T) {
	f := newFixture(t, storetest.SQLite(t))
	l := f.open(Options{})
	body := make([]byte, chunkSize/2)
	for range 100 {
		add(l, f.org, body)
	}
	if len(l.queue) != maxQueued || l.Dropped() != 38 {
		t.Errorf("%d chunks are queued and %d records dropped, want %d and 38", len(l.queue), l.Dropped(), maxQueued)
	}
	f.must(l.db.Close())
	if l.Flush(t.Context()); len(l.queue) != 0 || l.Dropped() != 100 {
		t.Errorf("%d chunks are queued and %d records dropped, want 0 and 100", len(l.queue), l.Dropped())
	}
}
