// Package clients tests the built binary with the real Claude Code, Codex and
// official SDKs in front of it, and the simulators behind it.
//
// Install the pinned clients with "npm ci --ignore-scripts" in this folder, and
// set TOOLGATE_TEST_PYTHON to an interpreter that has the openai package. A test
// whose client is missing skips, or fails when CI is set.
package clients
