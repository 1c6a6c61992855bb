package main

import (
	"cmp"
	"context"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/catalog"
)

// version is set in a release by -ldflags "-X main.version=…".
var version string

// buildVersion falls back on what Go recorded, which names the commit.
func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, strings.Trim(info.Main.Version, "()"), "devel")
	}
	return cmp.Or(version, "devel")
}

func (a *app) versionCommand() *cobra.Command {
	return command("version", "Print the version, and the date of the built-in prices", func(context.Context, []string) error {
		return a.print("toolgate %s (%s, %s/%s; prices from %s)",
			buildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH, strings.TrimSpace(catalog.Source))
	})
}
