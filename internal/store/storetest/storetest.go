// Package storetest gives tests an empty database on either engine.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/toolgate/toolgate/internal/prereq"
	"github.com/toolgate/toolgate/internal/store"
)

// Each runs test on SQLite and on PostgreSQL, with the source of an empty database.
func Each(t *testing.T, test func(t *testing.T, source string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// SQLite returns the path of a database that does not exist yet.
func SQLite(t testing.TB) string { return filepath.Join(t.TempDir(), "toolgate.db") }

// Postgres makes a database, dropped when the test ends, on the server that
// $TOOLGATE_TEST_POSTGRES names, and returns its URL. Without that variable the
// test is skipped, or fails if $CI is set.
func Postgres(t testing.TB) string {
	t.Helper()
	server := os.Getenv("TOOLGATE_TEST_POSTGRES")
	if server == "" {
		prereq.Missing(t, "set TOOLGATE_TEST_POSTGRES to a superuser's URL to run this test")
	}
	source, err := url.Parse(server)
	if err != nil {
		t.Fatal("TOOLGATE_TEST_POSTGRES is not a URL")
	}
	run := func(statement string) {
		ctx := context.Background()
		conn, err := pgx.Connect(ctx, server)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(ctx)
		if _, err := conn.Exec(ctx, statement); err != nil {
			t.Fatal(err)
		}
	}
	name := "toolgate_test_" + strings.ToLower(rand.Text())
	run("CREATE DATABASE " + name)
	t.Cleanup(func() { run("DROP DATABASE " + name + " WITH (FORCE)") })
	source.Path = "/" + name
	return source.String()
}

// Open opens source until the test ends.
func Open(t testing.TB, source string) *store.DB {
	t.Helper()
	db, err := store.Open(context.Background(), source)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}
