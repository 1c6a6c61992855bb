package manual

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
)

const (
	root       = "../.."
	adminToken = "an-admin-token-for-tests"
)

// read takes a path from the root of the checkout.
func read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

func matches(pattern, text string) [][]string {
	return regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
}

type block struct{ language, text string }

type page struct {
	name                  string
	blocks                []block
	links, anchors, spans []string
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

func pages(t *testing.T) (all []page) {
	t.Helper()
	files, _ := filepath.Glob(root + "/docs/*.md")
	names := []string{"README.md", "CHANGELOG.md"}
	for _, file := range files {
		names = append(names, "docs/"+filepath.Base(file))
	}
	parser := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()
	for _, name := range names {
		p, source := page{name: name}, []byte(read(t, name))
		_ = ast.Walk(parser.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
			if entering {
				p.add(node, source)
			}
			return ast.WalkContinue, nil
		})
		all = append(all, p)
	}
	return all
}

func (p *page) add(node ast.Node, source []byte) {
	switch n := node.(type) {
	case *ast.FencedCodeBlock:
		p.blocks = append(p.blocks, block{string(n.Language(source)), string(n.Lines().Value(source))})
	case *ast.Heading:
		title := notInAnchor.ReplaceAllString(strings.ToLower(string(n.Lines().Value(source))), "")
		p.anchors = append(p.anchors, strings.ReplaceAll(title, " ", "-"))
	case *ast.Link:
		p.links = append(p.links, string(n.Destination))
	case *ast.Image:
		p.links = append(p.links, string(n.Destination))
	case *ast.CodeSpan:
		var span []byte
		for child := n.FirstChild(); child != nil; child = child.NextSibling() {
			span = append(span, child.(*ast.Text).Value(source)...)
		}
		p.spans = append(p.spans, string(span))
	}
}

func TestLinksResolve(t *testing.T) {
	all := pages(t)
	for i, p := range all {
		if i > 1 && !slices.Contains(all[0].links, p.name) {
			t.Errorf("README.md does not list %s", p.name)
		}
		for _, link := range p.links {
			if strings.Contains(link, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := path.Join(path.Dir(p.name), file)
			if file == "" {
				target = p.name
			}
			hasAnchor := func(other page) bool { return other.name == target && slices.Contains(other.anchors, anchor) }
			if _, err := os.Stat(filepath.Join(root, target)); err != nil || anchor != "" && !slices.ContainsFunc(all, hasAnchor) {
				t.Errorf("%s: %s leads nowhere", p.name, link)
			}
		}
	}
}

// Commands in running text have placeholders, so they are held against --help.
func TestCommandsNamedInTheTextExist(t *testing.T) {
	t.Parallel()
	sh, helps := gt.NewShell(t), map[string]string{}
	_, commandTable, _ := strings.Cut(read(t, "docs/configuration.md"), "\n## Commands\n")
	var lines []string
	for _, m := range matches("(?m)^\\| `(.*?)` \\|", commandTable) {
		for line := range strings.SplitSeq(m[1], "`, `") {
			lines = append(lines, "toolgate "+line)
		}
	}
	for _, p := range pages(t) {
		lines = append(lines, p.spans...)
	}
	for _, line := range lines {
		for _, m := range matches(`^toolgate((?: [a-z][a-z-]*){1,2})(?: |$)`, line) {
			command := strings.TrimPrefix(m[1], " ")
			if helps[command] == "" {
				helps[command] = sh.MustRun(append(strings.Fields(command), "--help")...)
			}
			if !strings.Contains(helps[command], "Usage:\n  toolgate "+command) {
				t.Errorf("%s: there is no such command", line)
			}
			for _, flag := range matches(`--[a-z-]+`, line) {
				if !strings.Contains(helps[command], flag[0]+" ") {
					t.Errorf("%s: there is no flag %s", line, flag[0])
				}
			}
		}
	}
	if len(helps) < 15 {
		t.Errorf("only %d commands were found", len(helps))
	}
}
