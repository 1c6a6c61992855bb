package console

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/internal/ledger"
)

// These keep a page quick when an agent sends megabytes. The rest is a download.
const (
	maxShownBody = 64 << 10
	maxIndented  = 512 << 10
	maxDepth     = 32
)

// body is one piece of a request that the request log kept.
type body struct {
	Title   string
	content []byte
}

func (c *console) bodies(v *visit, request *ledger.Request) ([]body, error) {
	// The log is written behind the request, and this may be a moment after it.
	// What is waiting is everyone's, so this viewer's leaving must not cancel it.
	c.RequestLog.Flush(context.WithoutCancel(v.Context()))
	transcript, err := c.RequestLog.Read(v.Context(), v.org.ID, request.ID)
	if err != nil {
		return nil, err
	}
	var bodies []body
	var turns turnNumbers
	for _, turn := range transcript.Turns {
		name := fmt.Sprintf("Turn %d", turns.of(turn.ID))
		bodies = append(bodies, body{name + ": sent to the model", turn.Request}, body{name + ": the model's reply", turn.Response})
	}
	bodies = append(bodies, body{"The answer to the client", transcript.Answer})
	return slices.DeleteFunc(bodies, func(b body) bool { return len(b.content) == 0 }), nil
}

// Size is in bytes.
func (b body) Size() int64 { return int64(len(b.content)) }

type excerpt struct {
	Text string
	Cut  bool // Text is only the beginning
}

// Excerpt is the body for reading, indented if it is JSON.
func (b body) Excerpt() excerpt {
	text := b.content
	var indented bytes.Buffer
	if len(text) <= maxIndented && shallow(text) && json.Indent(&indented, text, "", "  ") == nil {
		text = indented.Bytes()
	}
	return excerpt{strings.ToValidUTF8(string(text[:min(len(text), maxShownBody)]), "\uFFFD"), len(text) > maxShownBody}
}

// shallow guards indenting, which multiplies a text's size by its depth.
func shallow(text []byte) bool {
	tokens := json.NewDecoder(bytes.NewReader(text))
	for depth := 0; depth <= maxDepth; {
		switch token, err := tokens.Token(); {
		case err != nil:
			return err == io.EOF
		case token == json.Delim('['), token == json.Delim('{'):
			depth++
		case token == json.Delim(']'), token == json.Delim('}'):
			depth--
		}
	}
	return false
}

func (c *console) downloadBody(v *visit) error {
	request, err := c.pathRequest(v)
	if err != nil {
		return err
	}
	bodies, err := c.bodies(v, request)
	if err != nil {
		return err
	}
	i, err := strconv.Atoi(v.PathValue("body"))
	if err != nil || i < 0 || i >= len(bodies) {
		return errNoPage
	}
	v.download("text/plain", fmt.Sprintf("%s-%d.txt", request.ID, i))
	_, _ = v.w.Write(bodies[i].content)
	return nil
}
