package store_test

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exec(t *testing.T, db *store.DB, query string, args ...any) {
	t.Helper()
	_, err := db.Exec(t.Context(), query, args...)
	must(t, err)
}

func secrets(t *testing.T, r store.Reader) int {
	t.Helper()
	n, err := store.Column[int](r.Row(t.Context(), `SELECT count(*) FROM secrets`))
	must(t, err)
	return n
}

const addSecret = `INSERT INTO secrets VALUES (?, 'x')`

func TestProcessesMayStartTogether(t *testing.T) {
	storetest.Each(t, func(t *testing.T, source string) {
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				db, err := store.Open(t.Context(), source)
				if err != nil {
					t.Error(err)
					return
				}
				defer db.Close()
				log, err := db.OpenLog(t.Context())
				if err != nil {
					t.Error(err)
					return
				}
				defer log.Close()
				if rows, err := store.Column[int](log.Row(t.Context(), `SELECT count(*) FROM log_size`)); rows != 1 {
					t.Errorf("the log's migration ran %d times (%v)", rows, err)
				}
			})
		}
		wg.Wait()
		must(t, storetest.Open(t, source).Ping(t.Context()))
	})
}

func TestADatabaseOfTheFirstVersionIsMigratedWhole(t *testing.T) {
	storetest.Each(t, func(t *testing.T, source string) {
		old := storetest.Open(t, source)
		exec(t, old, `DROP TABLE containers`)
		exec(t, old, `DELETE FROM schema_migrations WHERE version > 1`)
		exec(t, old, addSecret, "kept")

		db := storetest.Open(t, source)
		exec(t, db, `INSERT INTO containers VALUES (1, ?, 1, 0)`, []byte("hash"))
		if n := secrets(t, db.Reader); n != 1 {
			t.Errorf("%d rows survived, want 1", n)
		}
	})
}

func TestNewerDatabaseIsRefused(t *testing.T) {
	storetest.Each(t, func(t *testing.T, source string) {
		exec(t, storetest.Open(t, source), `INSERT INTO schema_migrations VALUES ('main', 99)`)
		if _, err := store.Open(t.Context(), source); err == nil || !strings.Contains(err.Error(), "newer toolgate (schema version 99") {
			t.Errorf("Open returned %v", err)
		}
	})
}

func TestFilesArePrivateAtAnyPath(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has neither these modes nor these names")
	}
	root := filepath.Join(t.TempDir(), "my data")
	path := filepath.Join(root, "a?b#c", "100%25 é&mode=ro.db")
	db := storetest.Open(t, path)
	exec(t, db, addSecret, "a")
	log, err := db.OpenLog(t.Context())
	must(t, err)
	defer log.Close()
	presence := db.Presence(7)
	defer presence.Close()
	_, err = presence.Claim(nil)
	must(t, err)
	must(t, db.Backup(t.Context(), path+".copy"))

	must(t, os.Chmod(path, 0o644)) // as a copy made by hand would be
	storetest.Open(t, path)

	files := 0
	must(t, filepath.Walk(root, func(name string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
		if strings.HasPrefix(name, path) {
			files++
		}
		return err
	}))
	if files != 8 {
		t.Errorf("found %d files, want two databases with their -wal and -shm, a lock and a backup", files)
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	folder := t.TempDir()
	notes := filepath.Join(folder, "notes.txt")
	must(t, os.WriteFile(notes, []byte(strings.Repeat("these are notes\n", 100)), 0o600))

	// A server of the test's own, which hangs up on everyone.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	host := listener.Addr().String()

	for source, want := range map[string]string{
		"":                                      "path is empty",
		folder:                                  "is not a file",
		notes:                                   "not a database",
		"mysql://me:hunter2@" + host + "/db":    "postgres:// URL",
		"host=127.0.0.1 password=hunter2":       "postgres:// URL",
		"postgres://me:hunter2@" + host + "/db": "unavailable",
		"postgres://" + host + "/db?password=hunter2":           "unavailable",
		"postgres://me:hunter2@" + host + "/db?sslmode=perhaps": "URL is not valid",
		"postgres://me:hunter2%zz@" + host + "/db":              "URL is not valid",
		"postgres://me:12/hunter2@" + host + "/db":              "URL is not valid",
	} {
		_, err := store.Open(t.Context(), source)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("opening %q gave %v, want %q and no password", source, err, want)
		}
	}
}

func TestBackupWhileWriting(t *testing.T) {
	db := storetest.Open(t, storetest.SQLite(t))
	exec(t, db, addSecret, "committed")
	path := filepath.Join(t.TempDir(), "back up.db")
	must(t, db.Write(t.Context(), func(tx store.Tx) error {
		_, err := tx.Exec(t.Context(), addSecret, "in flight")
		return errors.Join(err, db.Backup(t.Context(), path))
	}))
	if n := secrets(t, storetest.Open(t, path).Reader); n != 1 {
		t.Errorf("the backup has %d rows, want the committed one", n)
	}
	if err := db.Backup(t.Context(), path); err == nil || !strings.Contains(err.Error(), "already exists") {
		t.Errorf("a second backup to the same file gave %v", err)
	}
}

func TestBackupOfPostgresPointsToItsOwnTool(t *testing.T) {
	err := storetest.Open(t, storetest.Postgres(t)).Backup(t.Context(), "unused")
	if err == nil || !strings.Contains(err.Error(), "pg_dump") {
		t.Errorf("Backup returned %v", err)
	}
}

func TestEnginesAgree(t *testing.T) {
	storetest.Each(t, func(t *testing.T, source string) {
		db, ctx := storetest.Open(t, source), t.Context()

		at := time.Date(2027, 1, 2, 3, 4, 5, 6000, time.UTC)
		var got time.Time
		var never *time.Time
		var text string
		must(t, db.Row(ctx, `SELECT CAST(? AS BIGINT), CAST(? AS BIGINT), CAST(? AS TEXT)`, at, never, "a\x00\xffb").Scan(&got, &never, &text))
		if got != at || never != nil || text != "a\uFFFD\uFFFDb" {
			t.Errorf("read back %v, %v and %q", got, never, text)
		}

		must(t, db.Snapshot(ctx, func(r store.Reader) error {
			before := secrets(t, r)
			if exec(t, db, addSecret, "a"); secrets(t, r) != before {
				t.Error("a snapshot saw a later commit")
			}
			return nil
		}))

		pipe := db.Pipe()
		defer pipe.Close()
		pipe.Begin(true)
		pipe.Exec(addSecret, "b")
		pipe.Exec(addSecret, "a")
		if err := pipe.Commit(); !errors.Is(err, store.ErrUnavailable) || secrets(t, db.Reader) != 1 {
			t.Errorf("a transaction with a bad statement gave %v, want it rolled back", err)
		}
		pipe.Begin(false)
		pipe.Insert("secrets", 2, []any{"b", []byte{1}, "c", []byte{2}, "d", []byte{3}})
		if err := pipe.Commit(); err != nil || secrets(t, db.Reader) != 4 {
			t.Errorf("the pipe did not recover: %v", err)
		}

		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		if err := db.Ping(cancelled); !errors.Is(err, context.Canceled) || errors.Is(err, store.ErrUnavailable) {
			t.Errorf("a caller that gave up got %v", err)
		}
		must(t, db.Close())
		if err := db.Ping(ctx); !errors.Is(err, store.ErrUnavailable) {
			t.Errorf("Ping of a closed database gave %v", err)
		}
	})
}

func TestOnlyDurableTransactionsSync(t *testing.T) {
	storetest.Each(t, func(t *testing.T, source string) {
		syncs := `SELECT synchronous >= 2 FROM pragma_synchronous`
		if store.IsPostgres(source) {
			syncs = `SELECT (current_setting('synchronous_commit') <> 'off')::int`
		}
		db := storetest.Open(t, source)
		pipe := db.Pipe()
		defer pipe.Close()
		for _, durable := range []bool{true, false, true, false} {
			got := !durable
			pipe.Begin(durable)
			pipe.Query(func(row []int64) { got = row[0] == 1 }, syncs)
			if err := pipe.Commit(); err != nil || got != durable {
				t.Errorf("durable is %v but syncing is %v (%v)", durable, got, err)
			}
		}
		must(t, db.Write(t.Context(), func(tx store.Tx) error {
			got, err := store.Column[int](tx.Row(t.Context(), syncs))
			if got != 1 {
				t.Error("an ordinary write does not sync")
			}
			return err
		}))
	})
}

// A query also fails like this when the server goes away in the middle of a batch.
func TestAPipeOutlivesAQueryThatFails(t *testing.T) {
	storetest.Each(t, func(t *testing.T, source string) {
		pipe := storetest.Open(t, source).Pipe()
		defer pipe.Close()
		absolute := func(n int64) (got int64, err error) {
			pipe.Begin(false)
			pipe.Query(func(row []int64) { got = row[0] }, `SELECT abs(CAST(? AS BIGINT))`, n)
			err = pipe.Commit()
			return got, err
		}
		if _, err := absolute(-1 << 63); err == nil {
			t.Error("an overflow gave no error")
		}
		if got, err := absolute(-7); got != 7 || err != nil {
			t.Errorf("the next query gave %d and %v", got, err)
		}
	})
}
