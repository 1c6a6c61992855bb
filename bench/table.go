package main

import (
	"fmt"
	"strings"
)

// table prints rows as they are measured, with its heading before the first.
type table struct {
	title   string
	columns []string // after the row's name and the target's
	width   int      // of the row's name
	begun   bool
}

func (t *table) row(name, target string, cells ...string) {
	if !t.begun {
		t.begun = true
		fmt.Printf("\n%s\n", t.title)
		t.row("", "", t.columns...)
	}
	line := fmt.Sprintf("%-*s %-12s", max(t.width, 14), name, target)
	for _, cell := range cells {
		line += fmt.Sprintf(" %11s", cell)
	}
	fmt.Println(strings.TrimRight(line, " "))
}

// failure prints why a target has no figures. Only toolgate's failures fail the run.
func (b *bench) failure(t *table, name string, of *target, err error) {
	t.row(name, of.name, fmt.Sprintf("failed: %q", err))
	b.failed = b.failed || of.kind == ours
}

func whole(v float64) string { return fmt.Sprintf("%.0f", v) }

func millis(microseconds float64) string { return fmt.Sprintf("%.2f", microseconds/1000) }

// verdict compares one of toolgate's figures with its goal.
func verdict(t *target, got, goal float64) string {
	switch {
	case t.kind != ours:
		return ""
	case got <= goal:
		return fmt.Sprintf("%.3g met", goal)
	}
	return fmt.Sprintf("%.3g MISSED", goal)
}
