//go:build !race

package api

func spoil([]byte) {}
