// Package servertools tests the server tools and the account endpoints from the
// outside: through the gateway's HTTP server, with simulated providers and vendors.
package servertools
