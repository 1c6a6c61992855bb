// Package store opens SQLite or PostgreSQL and hides what differs between
// them, so that every query is written once, with ? for its arguments.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"
)

var (
	// ErrUnavailable is in every error that comes from the database itself.
	ErrUnavailable = errors.New("the database is unavailable")
	// ErrNoRows is what [Row.Scan] returns when the query found nothing.
	ErrNoRows = sql.ErrNoRows
)

const (
	rowTimeout  = 5 * time.Second
	workTimeout = 30 * time.Second
)

// engine is what SQLite and PostgreSQL do differently.
type engine interface {
	fmt.Stringer
	bind(query string) string
	schema(migration string) string
	forUpdate() string
	begin(ctx context.Context) (*sql.Tx, error)
	serialize(ctx context.Context, tx Tx, name string) error
	pipe() Pipe
	presence(id int64) Presence
	openLog(ctx context.Context) (*DB, error)
	scrub(ctx context.Context) error
	backup(ctx context.Context, path string) error
	close() error
}

// DB is an open, migrated database. Its Reader sees what is committed.
type DB struct {
	Reader
	pool *sql.DB
}

func newDB(e engine, readers *sql.DB) *DB {
	return &DB{Reader: Reader{engine: e, conn: readers}, pool: readers}
}

// IsPostgres reports whether source names a PostgreSQL server rather than a file.
func IsPostgres(source string) bool {
	return strings.HasPrefix(source, "postgres://") || strings.HasPrefix(source, "postgresql://")
}

// Open opens the database at source, a file's path or a postgres:// URL, and
// brings its schema up to date. Any number of processes may do so at once. No
// error of this package shows the URL's password.
func Open(ctx context.Context, source string) (*DB, error) {
	var db *DB
	var err error
	switch {
	case IsPostgres(source):
		db, err = openPostgres(source)
	case strings.Contains(source, "://") || strings.Contains(source, "password="):
		err = errors.New("the database must be the path of a SQLite file, or a postgres:// URL")
	default:
		db, err = openSQLite(ctx, source, mainPragmas)
	}
	if err != nil {
		return nil, err
	}
	return db.migrated(ctx, mainSchema)
}

// OpenLog opens the request log's database: a second file on SQLite, so that
// it never delays the ledger, and a second pool on PostgreSQL.
func (db *DB) OpenLog(ctx context.Context) (*DB, error) {
	log, err := db.engine.openLog(ctx)
	if err != nil {
		return nil, err
	}
	return log.migrated(ctx, logSchema)
}

// Close releases the database's connections.
func (db *DB) Close() error { return db.engine.close() }

// String says where the database is, without any password.
func (db *DB) String() string { return db.engine.String() }

// Ping returns nil if the database answers a query.
func (db *DB) Ping(ctx context.Context) error {
	return db.Row(ctx, `SELECT count(*) FROM schema_migrations`).Scan(new(int64))
}

// Write runs fn in a transaction, and commits unless fn fails.
func (db *DB) Write(ctx context.Context, fn func(Tx) error) error {
	limited, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	tx, err := db.engine.begin(limited)
	if err != nil {
		return failure(ctx, err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := fn(Tx{Reader{engine: db.engine, conn: tx}}); err != nil {
		return err
	}
	return failure(ctx, tx.Commit())
}

// Exec runs one statement in a transaction of its own, and counts the rows that it changed.
func (db *DB) Exec(ctx context.Context, query string, args ...any) (changed int64, err error) {
	err = db.Write(ctx, func(tx Tx) error {
		changed, err = tx.Exec(ctx, query, args...)
		return err
	})
	return changed, err
}

// Snapshot gives fn one unchanging view of the database. It blocks no writer.
func (db *DB) Snapshot(ctx context.Context, fn func(Reader) error) error {
	tx, err := db.pool.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return failure(ctx, err)
	}
	defer func() { _ = tx.Rollback() }()
	return fn(Reader{engine: db.engine, conn: tx})
}

// Scrub removes the copies of deleted rows that SQLite's write-ahead log still
// has. PostgreSQL reclaims its own, when it vacuums.
func (db *DB) Scrub(ctx context.Context) error { return failure(ctx, db.engine.scrub(ctx)) }

// Backup writes a consistent copy of a SQLite database to a new file, without
// stopping its writers. The request log is left out.
func (db *DB) Backup(ctx context.Context, path string) error { return db.engine.backup(ctx, path) }

// failure marks err as the database's, unless the caller gave up first.
func failure(ctx context.Context, err error) error {
	switch {
	case err == nil, errors.Is(err, ErrNoRows), errors.Is(err, ErrUnavailable):
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
