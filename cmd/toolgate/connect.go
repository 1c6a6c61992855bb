package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/connect"
	"github.com/toolgate/toolgate/internal/gateway"
)

func urlFlag(cmd *cobra.Command, url *string) {
	cmd.Flags().StringVar(url, "url", "", "the gateway's `URL` (default: public_url, or where the configuration listens)")
}

func gatewayURL(cfg *config.Config, flag string) (string, error) {
	if flag == "" {
		return cfg.URL(cfg.Listen), nil
	}
	url, err := config.PublicURL(flag)
	if err != nil {
		return "", fmt.Errorf("--url %w", err)
	}
	return url, nil
}

func (a *app) connectCommand() *cobra.Command {
	var shell bool
	claude := a.connectTo("claude", "Claude Code", connect.ForClaude, func(s connect.Settings) connect.Snippet {
		snippet := connect.Claude(s)
		if shell {
			return connect.Snippet{File: "your shell, once TM_API_KEY is set", Text: connect.ClaudeShell(s), Notes: snippet.Notes[1:]}
		}
		return snippet
	})
	claude.Flags().BoolVar(&shell, "shell", false, "print export commands instead of settings.json")
	return group("connect", "Print the settings that point a coding agent here", claude, a.connectTo("codex", "Codex", connect.ForCodex, connect.Codex))
}

func (a *app) connectTo(name, agent string, preferred []string, write func(connect.Settings) connect.Snippet) *cobra.Command {
	var url, modelName, org string
	cmd := command(name, "Print the settings for "+agent+", with the enabled tools and live streaming", func(context.Context, []string) error {
		cfg, err := a.load()
		if err != nil {
			return err
		}
		if url, err = gatewayURL(cfg, url); err != nil {
			return err
		}
		models, tools, err := gateway.Check(cfg, nil)
		if err != nil {
			return err
		}
		defer tools.Close()
		model := connect.Pick(models, preferred)
		if modelName != "" {
			if model = models.Find(modelName); model == nil {
				return errors.New(models.NotFound(modelName).Message)
			}
		}
		// No organization is named "*", so it gets only the MCP servers that are open to all.
		settings := connect.New(url, model, tools.List(cmp.Or(org, "*")))
		snippet := write(settings)
		a.noteBareShell(cfg)
		a.say("Put this in %s:", snippet.File)
		if err := a.print("%s", strings.TrimSuffix(snippet.Text, "\n")); err != nil {
			return err
		}
		if model == nil {
			snippet.Notes = append(snippet.Notes, "No model is listed here: name one with --model PROVIDER/MODEL.")
		}
		if len(settings.Tools) == 0 {
			snippet.Notes = append(snippet.Notes, "No server tool is on. If the gateway has some, run this with its configuration and variables.")
		}
		a.say("\n%s", strings.Join(snippet.Notes, "\n"))
		return nil
	})
	urlFlag(cmd, &url)
	cmd.Flags().StringVar(&modelName, "model", "", "the `NAME` of the model to use")
	cmd.Flags().StringVar(&org, "org", "", "also turn on the MCP servers that the organization `NAME` may use")
	return cmd
}
