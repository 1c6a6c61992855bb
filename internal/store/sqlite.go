package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// These apply to the connections that write.
var (
	mainPragmas = []string{"synchronous(FULL)", "fullfsync(ON)", "foreign_keys(ON)"}
	logPragmas  = []string{"page_size(16384)", "synchronous(NORMAL)", "secure_delete(ON)"}
)

const lockTimeout = 10 * time.Second

type sqliteEngine struct {
	path            string
	writerDSN       string
	readers, writer *sql.DB
}

func openSQLite(ctx context.Context, path string, pragmas []string) (*DB, error) {
	path, err := privateFile(path)
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	// As durable as fsync and cheaper. Where there is no such call, SQLite keeps to fsync.
	_, _ = sqlite.Fdatasync(true)

	// Writers wait for the lock in whileBusy, which asks far more often than SQLite would.
	e := &sqliteEngine{path: path}
	e.writerDSN = dsn(path, append([]string{"busy_timeout(5)", "temp_store(MEMORY)", "journal_size_limit(33554432)"}, pragmas...))
	if e.writer, err = sql.Open("sqlite", e.writerDSN); err != nil {
		return nil, err
	}
	e.writer.SetMaxOpenConns(1)
	if e.readers, err = sql.Open("sqlite", dsn(path, []string{"busy_timeout(5000)"})); err != nil {
		return nil, errors.Join(err, e.writer.Close())
	}
	e.readers.SetMaxOpenConns(8)
	e.readers.SetConnMaxIdleTime(time.Minute)

	err = whileBusy(ctx, lockTimeout, func() error {
		_, err := e.writer.ExecContext(ctx, `PRAGMA journal_mode = WAL`)
		return err
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), e.close())
	}
	return newDB(e, e.readers), nil
}

// privateFile makes sure that the file exists and is its owner's alone, and
// returns its real path. SQLite gives new -wal and -shm files the same mode.
func privateFile(path string) (string, error) {
	if path == "" {
		return "", errors.New("its path is empty")
	}
	// Closing a descriptor would drop this process's locks, so a file that exists is never opened here.
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createPrivate(path); errors.Is(err, fs.ErrExist) {
			err = nil
		}
	} else if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a file: name one, such as %s", path, filepath.Join(".", "toolgate.db"))
	}
	if err != nil {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	for _, name := range []string{path, path + "-wal", path + "-shm"} {
		if info, err := os.Stat(name); err == nil && info.Mode().Perm()&0o077 != 0 {
			if err := os.Chmod(name, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return "", err
			}
		}
	}
	return filepath.Abs(path)
}

func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func dsn(path string, pragmas []string) string {
	return (&url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: url.Values{"_pragma": pragmas, "_txlock": {"immediate"}}.Encode(),
	}).String()
}

var errBusy = errors.New("another process keeps the database locked")

// whileBusy repeats try for as long as another connection is in its way.
func whileBusy(ctx context.Context, limit time.Duration, try func() error) error {
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		err := try()
		cause, ok := errors.AsType[*sqlite.Error](err)
		busy := errors.Is(err, errBusy) || ok && cause.Code()&0xff == sqlite3.SQLITE_BUSY
		if !busy || ctx.Err() != nil || time.Since(start) > limit {
			return err
		}
	}
}

func (e *sqliteEngine) String() string           { return e.path }
func (e *sqliteEngine) bind(query string) string { return query }
func (e *sqliteEngine) close() error             { return errors.Join(e.readers.Close(), e.writer.Close()) }

// A transaction that writes has the whole file to itself, and needs no further lock.
func (e *sqliteEngine) forUpdate() string                           { return "" }
func (e *sqliteEngine) serialize(context.Context, Tx, string) error { return nil }

func (e *sqliteEngine) schema(migration string) string {
	return strings.NewReplacer("{serial}", "INTEGER PRIMARY KEY", "{bytes}", "BLOB",
		"{clustered}", "WITHOUT ROWID", "{postgres}", "--").Replace(migration)
}

func (e *sqliteEngine) begin(ctx context.Context) (tx *sql.Tx, err error) {
	err = whileBusy(ctx, lockTimeout, func() error {
		tx, err = e.writer.BeginTx(ctx, nil)
		return err
	})
	return tx, err
}

func (e *sqliteEngine) openLog(ctx context.Context) (*DB, error) {
	return openSQLite(ctx, e.path+".requests", logPragmas)
}

func (e *sqliteEngine) scrub(ctx context.Context) error {
	return whileBusy(ctx, lockTimeout, func() error {
		var blocked, pages int64
		if err := e.writer.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&blocked, &pages, &pages); err != nil {
			return err
		}
		if blocked != 0 {
			return errBusy
		}
		return nil
	})
}

func (e *sqliteEngine) backup(ctx context.Context, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if err := createPrivate(path); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists: name a new file for the backup", path)
	} else if err != nil {
		return err
	}
	if _, err := e.readers.ExecContext(ctx, `VACUUM INTO ?`, path); err != nil {
		return errors.Join(fmt.Errorf("writing %s: %w", path, err), os.Remove(path))
	}
	return nil
}

// fileLock shows a node's presence by a locked file beside the database.
type fileLock struct {
	stem string
	own  *flock.Flock
}

func (e *sqliteEngine) presence(id int64) Presence {
	p := &fileLock{stem: e.path + ".node-"}
	p.own = p.lock(id)
	return p
}

func (p *fileLock) lock(id int64) *flock.Flock {
	return flock.New(p.stem+strconv.FormatInt(id, 36), flock.SetPermissions(0o600))
}

func (p *fileLock) Claim(func(error)) (int64, error) {
	return 0, failure(context.Background(), p.own.Lock())
}

func (p *fileLock) Absent(id int64) (bool, error) {
	lock := p.lock(id)
	free, err := lock.TryLock()
	if free {
		discard(lock)
	}
	return free, failure(context.Background(), err)
}

func (p *fileLock) Close() { discard(p.own) }

// discard leaves at worst an empty, unlocked file.
func discard(lock *flock.Flock) {
	_ = lock.Unlock()
	_ = os.Remove(lock.Path())
}
