package modelsim

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	markdownEscaper = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "*", `\*`, "_", `\_`, "`", "\\`", "<", `\<`, "|", `\|`)
	linkEscaper     = strings.NewReplacer("(", "%28", ")", "%29", " ", "%20")
)

// demoAnswer writes Markdown from the results of the server tools.
func demoAnswer(question string, results []ToolResult) string {
	if len(results) == 0 {
		return fmt.Sprintf("You asked: “%s”\n\nI am a **simulated** model, so I know nothing myself. "+
			"Turn on a server tool, such as `tako:search`, and I will call it and answer from its simulated results.", plain(question))
	}
	var paragraphs []string
	for _, result := range results {
		paragraphs = append(paragraphs, describe(result.Text)...)
	}
	if len(paragraphs) == 0 {
		paragraphs = []string{"The search found nothing. A broader question may do better."}
	}
	return strings.Join(append(paragraphs, "*This answer and its data are simulated.*"), "\n\n")
}

func describe(text string) []string {
	result := gjson.Parse(text)
	if !result.IsObject() {
		return []string{"The tool answered: " + plain(text)}
	}
	var paragraphs []string
	add := func(format string, args ...any) { paragraphs = append(paragraphs, fmt.Sprintf(format, args...)) }
	list := func(heading string, entries gjson.Result) {
		var lines []string
		for _, entry := range entries.Array()[:min(5, len(entries.Array()))] {
			lines = append(lines, "- "+listEntry(entry))
		}
		if lines != nil {
			add("**%s**\n\n%s", heading, strings.Join(lines, "\n"))
		}
	}

	if reason := result.Get("error").Str; reason != "" {
		add("I could not look that up: %s.", plain(reason))
	}
	if card := result.Get("cards.0"); card.Exists() {
		add("### %s", plain(card.Get("title").Str))
		add("%s", plain(card.Get("description").Str))
		table := "| Chart | Source | Data through |\n|---|---|---|"
		for _, card := range result.Get("cards").Array() {
			table += fmt.Sprintf("\n| %s | %s | %s |", link(card), plain(card.Get("source_names.0").Str), plain(card.Get("coverage_end").Str))
		}
		add("%s", table)
	}
	if result.Get("url").Exists() {
		add("I read %s.", link(result))
	}
	if body := first(result, "answer", "content"); body != "" {
		add("%s", plain(body))
	}
	for name, answer := range result.Get("answers").ForEach {
		if chance := answer.Get("noul"); chance.Exists() {
			add("The evidence puts the chance of yes at **%.0f%%**.", 100*chance.Num)
		} else {
			add("%s: **%s**", plain(name.Str), plain(first(answer, "choice", "score", "type")))
		}
	}
	list("What I found", result.Get("results"))
	list("From the web", result.Get("web_results"))
	list("Sources", result.Get("citations"))
	return paragraphs
}

func listEntry(entry gjson.Result) string {
	if detail := first(entry, "snippet", "excerpts.0", "address"); detail != "" {
		return link(entry) + ": " + plain(clip(detail, 160))
	}
	return link(entry)
}

func link(entry gjson.Result) string {
	url := first(entry, "webpage_url", "url", "source_page_url")
	title := plain(cmp.Or(first(entry, "title", "name"), url))
	if url == "" {
		return title
	}
	return fmt.Sprintf("[%s](%s)", title, linkEscaper.Replace(url))
}

func first(v gjson.Result, paths ...string) string {
	for _, path := range paths {
		if text := v.Get(path).String(); text != "" {
			return text
		}
	}
	return ""
}

// plain makes text safe to place in a line of Markdown.
func plain(text string) string {
	return markdownEscaper.Replace(clip(strings.Join(strings.Fields(text), " "), 600))
}
