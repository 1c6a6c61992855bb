package console

import (
	"encoding/csv"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/toolgate/toolgate/internal/ledger"
)

var csvColumns = []string{
	"started_at", "request_id", "parent_id", "key_id", "key_name", "kind", "provider", "model", "status", "duration_ms",
	"prompt_tokens", "cache_read_tokens", "cache_write_tokens", "completion_tokens", "cost_usd", "estimated",
}

// exportUsage streams a row for each attempt in the period, newest first.
func (c *console) exportUsage(v *visit) error {
	shown, err := usagePeriod(v)
	if err != nil {
		return err
	}
	names, err := c.keyNames(v)
	if err != nil {
		return err
	}
	v.download("text/csv", "usage-"+shown.First.Format(time.DateOnly)+"-to-"+shown.Last.Format(time.DateOnly)+".csv")
	out := csv.NewWriter(v.w)
	defer out.Flush()
	_ = out.Write(csvColumns)
	for entry, err := range c.Ledger.Entries(v.Context(), v.org.ID, shown.First, shown.end()) {
		if err == nil {
			err = out.Write(csvRow(entry, names))
		}
		if err != nil {
			// Breaking the connection keeps half a file from passing for the whole.
			c.Logger.Warn("usage export was cut short", "error", err)
			panic(http.ErrAbortHandler)
		}
	}
	return nil
}

func csvRow(e *ledger.Entry, names keyNames) []string {
	kind, parent, cost := "model", "", ""
	if e.Tool {
		kind = "tool"
	}
	if !e.ParentID.IsZero() {
		parent = e.ParentID.String()
	}
	if !e.Unpriced {
		cost = e.Cost.String()
	}
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	row := []string{
		e.At.UTC().Format("2006-01-02T15:04:05.000Z"), e.RequestID.String(), parent, e.KeyID, names.Of(e.KeyID),
		kind, e.Provider, e.Model, string(e.Status), number(e.Duration.Milliseconds()),
		number(e.Usage.Prompt()), number(e.Usage.CacheRead), number(e.Usage.CacheWrites()), number(e.Usage.Output),
		cost, strconv.FormatBool(e.Estimated),
	}
	for i, cell := range row {
		row[i] = defuse(cell)
	}
	return row
}

// defuse puts an apostrophe wherever a spreadsheet could see a formula begin:
// at the start of the cell, and after each character at which some of them,
// depending on the locale, would start another.
func defuse(cell string) string {
	var safe strings.Builder
	atStart := true
	for _, r := range cell {
		if atStart && strings.ContainsRune("=+-@＝＋－＠", r) {
			safe.WriteByte('\'')
		}
		safe.WriteRune(r)
		atStart = strings.ContainsRune(";\t\r\n", r) || atStart && (unicode.IsSpace(r) || r == '"')
	}
	return safe.String()
}
