package console

import (
	"strings"
	"testing"
)

func TestMarkdown(t *testing.T) {
	const away = ` target="_blank" rel="noopener noreferrer"`
	for _, tt := range []struct{ name, text, want string }{
		{"emphasis", "**CPI** rose ~~4~~ `2.9%`", "<p><strong>CPI</strong> rose <del>4</del> <code>2.9%</code></p>"},
		{"prices", "from $3 to $5 & more", "<p>from $3 to $5 &amp; more</p>"},
		{"table", "| a |\n|--:|\n| 1 |", `<table><thead><tr><th align="right">a</th></tr></thead><tbody><tr><td align="right">1</td></tr></tbody></table>`},
		{"link", "[BLS](https://example.com/a?b=1&c=2)", `<p><a href="https://example.com/a?b=1&amp;c=2"` + away + `>BLS</a></p>`},
		{"bare link", "see https://example.com/a.", `<p>see <a href="https://example.com/a"` + away + `>https://example.com/a</a>.</p>`},
		{"block of HTML", "<script>alert(1)</script>", "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>"},
		{"inline HTML", "a <img src=x onerror=alert(1)> b", "<p>a &lt;img src=x onerror=alert(1)&gt; b</p>"},
		{"fence language", "```\"><b>\nx\n```", `<pre><code class="language-&quot;&gt;&lt;b&gt;">x</code></pre>`},
		{"script link", "[a *b*](javascript:alert(1))", "<p>a <em>b</em></p>"},
		{"script link in entities", "[a](&#106;avascript:alert(1))", "<p>a</p>"},
		{"script autolink", "<javascript:alert(1)>", "<p>javascript:alert(1)</p>"},
		{"reference link", "[a][r]\n\n[r]: data:text/html,x", "<p>a</p>"},
		{"link into the console", "[a](/logout) [b](//example.com) [c](http:logout)", "<p>a b c</p>"},
		{"mail", "ops@example.com", "<p>ops@example.com</p>"},
		{"image", "![chart](https://example.com/c.png)", `<p><a href="https://example.com/c.png"` + away + `>Image: chart</a></p>`},
		{"image with no name", "![](https://example.com/c.png)", `<p><a href="https://example.com/c.png"` + away + `>Image: https://example.com/c.png</a></p>`},
		{"data image", "![x](data:image/png;base64,AAAA)", "<p>Image: x</p>"},
		{"image in an unsafe link", "[![x](https://example.com/c.png)](ftp://example.com)", `<p><a href="https://example.com/c.png"` + away + `>Image: x</a></p>`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var html strings.Builder
			if err := markdown.Convert([]byte(tt.text), &html); err != nil {
				t.Fatal(err)
			}
			if got := strings.ReplaceAll(html.String(), "\n", ""); got != tt.want {
				t.Errorf("got  %s\nwant %s", got, tt.want)
			}
		})
	}
}
