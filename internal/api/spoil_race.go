//go:build race

package api

// spoil overwrites a released body, so that any test which runs under the race detector shows a later use of it.
func spoil(body []byte) { clear(body) }
