package gatewaytest

import (
	"fmt"
	"testing"
)

// Mode is a way of receiving an answer.
type Mode string

// The three modes.
const (
	Whole    Mode = "whole"
	Streamed Mode = "streamed"
	Live     Mode = "live"
)

// Pairing is a surface, a provider's protocol and a mode.
type Pairing struct {
	Surface, Provider Protocol
	Mode              Mode
}

// Request returns r aimed at this pairing. A model that r names is kept.
func (p Pairing) Request(r Request) Request {
	r.Surface, r.Stream, r.Live = p.Surface, p.Mode == Streamed, p.Mode == Live
	if r.Model == "" {
		r.Model = ModelOn(p.Provider)
	}
	return r
}

// EachPairing runs test as a subtest for each of the nine pairings in each of
// the modes, by default whole and streamed.
func EachPairing(t *testing.T, test func(*testing.T, Pairing), modes ...Mode) {
	t.Helper()
	for _, provider := range Protocols {
		t.Run("to_"+string(provider), func(t *testing.T) {
			EachSurface(t, func(t *testing.T, p Pairing) {
				p.Provider = provider
				test(t, p)
			}, modes...)
		})
	}
}

// EachSurface is [EachPairing] for the three pairings that need no translation.
func EachSurface(t *testing.T, test func(*testing.T, Pairing), modes ...Mode) {
	t.Helper()
	if modes == nil {
		modes = []Mode{Whole, Streamed}
	}
	for _, surface := range Protocols {
		for _, mode := range modes {
			t.Run(fmt.Sprintf("%s_%s", surface, mode), func(t *testing.T) { test(t, Pairing{surface, surface, mode}) })
		}
	}
}
