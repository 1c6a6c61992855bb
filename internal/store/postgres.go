package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

type postgresEngine struct {
	config *pgx.ConnConfig
	pool   *sql.DB
}

func openPostgres(source string) (*DB, error) {
	config, err := pgx.ParseConfig(source)
	// In a malformed URL nobody can tell which part is the password, so no part is quoted.
	if err != nil || strings.Contains(config.Host+config.Database, "@") {
		return nil, errors.New("the database URL is not valid: write it as postgres://USER:PASSWORD@HOST:PORT/NAME, " +
			"percent-encode any of @ : / ? # % in the password, and check its options and the files that they name")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = pipeTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "toolgate"
	}
	return newPostgres(config, 8), nil
}

func newPostgres(config *pgx.ConnConfig, connections int) *DB {
	// A pooled connection may date from before a restart of the server.
	alwaysPing := stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return true })
	pool := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(setUpSession), alwaysPing)
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	pool.SetConnMaxIdleTime(time.Minute)
	return newDB(&postgresEngine{config: config, pool: pool}, pool)
}

// setUpSession sees that a frozen node cannot keep its locks, that a read after a
// lock sees the latest commit, and that a commit is synced, whatever the server's defaults.
func setUpSession(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, `SET idle_in_transaction_session_timeout = '10s';
		SET default_transaction_isolation = 'read committed';
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`)
	return err
}

func (e *postgresEngine) connect(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, e.config)
	if err != nil {
		return nil, err
	}
	if err := setUpSession(ctx, conn); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
}

func (e *postgresEngine) String() string {
	return "postgres://" + net.JoinHostPort(e.config.Host, strconv.Itoa(int(e.config.Port))) + "/" + e.config.Database
}

func (e *postgresEngine) bind(query string) string {
	var bound strings.Builder
	for i, part := range strings.Split(query, "?") {
		if i > 0 {
			bound.WriteString("$" + strconv.Itoa(i))
		}
		bound.WriteString(part)
	}
	return bound.String()
}

func (e *postgresEngine) schema(migration string) string {
	return strings.NewReplacer("{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "{bytes}", "BYTEA",
		"{clustered}", "", "{postgres}", "").Replace(migration)
}

func (e *postgresEngine) forUpdate() string           { return " FOR NO KEY UPDATE" }
func (e *postgresEngine) scrub(context.Context) error { return nil }
func (e *postgresEngine) close() error                { return e.pool.Close() }

func (e *postgresEngine) begin(ctx context.Context) (*sql.Tx, error) { return e.pool.BeginTx(ctx, nil) }

func (e *postgresEngine) serialize(ctx context.Context, tx Tx, name string) error {
	_, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtext('toolgate'), hashtext(?))`, name)
	return err
}

func (e *postgresEngine) openLog(context.Context) (*DB, error) { return newPostgres(e.config, 3), nil }

func (e *postgresEngine) backup(context.Context, string) error {
	return fmt.Errorf("%s is a PostgreSQL database: back it up with pg_dump, which is safe while serving "+
		"(pg_dump --format=custom --file=toolgate.dump URL)", e)
}
