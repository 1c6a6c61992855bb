// Toolgate is a self-hosted LLM gateway that runs and bills server tools.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/suggest"
)

// app is what every command shares. Results go to stdout, and all else to stderr.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	getenv         func(string) string
	terminal       bool // a person reads stderr and can answer on stdin

	configFile string
}

func main() {
	a := &app{
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv,
		terminal: isatty.IsTerminal(os.Stdin.Fd()) && isatty.IsTerminal(os.Stderr.Fd()),
	}
	os.Exit(a.run(context.Background(), os.Args[1:]))
}

// run runs one command line, and gives the exit status.
func (a *app) run(ctx context.Context, args []string) int {
	root := group("toolgate", "An LLM gateway that runs and bills server tools",
		a.serveCommand(), a.orgCommand(), a.keyCommand(), a.memberCommand(), a.loginLinkCommand(),
		a.checkCommand(), a.connectCommand(), a.ledgerCommand(), a.backupCommand(), a.versionCommand())
	root.Example = "  toolgate serve --demo    try it with no key and no network\n  toolgate serve           serve the providers whose keys are in the environment"
	root.Version = buildVersion()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().StringVar(&a.configFile, "config", "", "the configuration `FILE` (default $TOOLGATE_CONFIG, or ./toolgate.yaml if it exists)")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return misuse(cmd, "%v.", err) })
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		a.say("toolgate: %v", err)
		return 1
	}
	return 0
}

// group is a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	var names []string
	for _, command := range commands {
		names = append(names, command.Name())
	}
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.ArbitraryArgs, DisableFlagsInUseLine: true}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return fmt.Errorf("unknown command %q.%s The commands of %s are %s%s",
			args[0], suggest.Hint(args[0], names), cmd.CommandPath(), strings.Join(names, ", "), examples(cmd))
	}
	cmd.AddCommand(commands...)
	return cmd
}

// command takes one argument for each word that follows the name in use.
func command(use, short string, run func(ctx context.Context, args []string) error) *cobra.Command {
	want := strings.Fields(use)[1:]
	return &cobra.Command{
		Use: use, Short: short,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) < len(want):
				return misuse(cmd, "%s is missing.", want[len(args)])
			case len(args) > len(want):
				return misuse(cmd, "too many arguments.")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args) },
	}
}

func misuse(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s\nUsage: %s\nSee: %s --help%s", fmt.Sprintf(format, args...), cmd.UseLine(), cmd.CommandPath(), examples(cmd))
}

func examples(cmd *cobra.Command) string {
	if cmd.Example == "" {
		return ""
	}
	return "\nFor example:\n" + cmd.Example
}

func (a *app) say(format string, args ...any) { fmt.Fprintf(a.stderr, format+"\n", args...) }

func (a *app) print(format string, args ...any) error {
	_, err := fmt.Fprintf(a.stdout, format+"\n", args...)
	return err
}

func (a *app) table(rows [][]string) error {
	w := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	return w.Flush()
}

func (a *app) load() (*config.Config, error) { return config.Load(a.configFile, a.getenv) }

// noteBareShell is for a command that describes a gateway, run where none could start.
func (a *app) noteBareShell(cfg *config.Config) {
	if cfg.File == "" && len(cfg.Providers) == 0 {
		a.say("note: no configuration file or provider was found here. If the gateway has a file, or is a demo, which prints its own, add --config FILE.")
	}
}

func (a *app) warn(cfg *config.Config) {
	for _, warning := range cfg.Warnings {
		a.say("warning: %s", warning)
	}
}
