// Package manual holds the manual against the built binary: its examples, its
// links, its OpenAPI description, and the mistakes of a new user.
package manual
