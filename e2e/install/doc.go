// Package install follows docs/install.md, and uses what it installed.
package install
