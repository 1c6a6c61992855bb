package chat

import (
	"bytes"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

// detail is one of OpenRouter's reasoning details, which a stream sends in pieces.
type detail struct {
	fields rawjson.Object
	key    string // of the member that holds its text
	text   []byte
}

func (r *reader) addDetail(piece rawjson.Object) {
	last, kind := len(r.details)-1, piece.Get("type")
	if r.whole || last < 0 || kind == `"reasoning.encrypted"` || r.details[last].fields.Get("type") != kind ||
		r.details[last].fields.Get("index") != piece.Get("index") {
		r.details, last = append(r.details, detail{fields: piece}), last+1
	}
	d := &r.details[last]
	for _, m := range piece {
		if (m.Name == "text" || m.Name == "summary") && m.Value.IsString() {
			d.key, d.text = m.Name, append(d.text, m.Value.Text()...)
		} else if !m.Value.IsEmpty() && d.fields.Get(m.Name) != m.Value {
			d.fields.Set(m.Name, m.Value)
		}
	}
}

// addPiece finds the call that a piece belongs to. Providers repeat or omit
// indexes and ids, so a new id, or a name after whole arguments, starts a call.
func (r *reader) addPiece(piece *call) {
	r.turn.Written += int64(len(piece.args) + len(piece.name))
	var c *call
	for _, earlier := range slices.Backward(r.calls) {
		if piece.index.Given() && piece.index == earlier.index || !piece.index.Given() && (piece.id == "" || piece.id == earlier.id) {
			c = earlier
			break
		}
	}
	if c != nil && !r.whole && piece.id != "" && piece.id == c.id && piece.name == c.name && bytes.Equal(piece.args, c.args) && c.isWhole() {
		return // the finished call, sent again
	}
	if c == nil || r.whole || piece.startsAfter(c) {
		piece.args = slices.Clone(piece.args)
		r.calls = append(r.calls, piece)
		return
	}
	if c.id == "" {
		c.id = piece.id
	}
	if c.name == "" {
		c.name = piece.name
	}
	if string(c.args) == "{}" && len(piece.args) > 0 {
		c.args = c.args[:0] // it stood in for arguments still to come
	}
	c.args, c.extra = append(c.args, piece.args...), c.extra.Or(piece.extra)
}

func (c *call) startsAfter(earlier *call) bool {
	newID := c.id != "" && earlier.id != "" && c.id != earlier.id
	newName := c.name != "" && earlier.name != "" && c.name != earlier.name
	if newName || newID && c.name != "" && len(earlier.args) == 0 {
		return true
	}
	return (newID || c.name != "" && (len(c.args) > 0 || c.id == "")) && earlier.isWhole()
}

func (c *call) isWhole() bool {
	text := rawjson.View(c.args)
	// Most pieces end elsewhere than at a brace, which saves reading all the arguments for each.
	return strings.HasSuffix(strings.TrimRight(text, ` \nrt`), "}") && rawjson.IsValidObject(rawjson.Text(text).Decode())
}

// placeDetails puts the details so far on the reasoning that they belong to.
func (r *reader) placeDetails() {
	var joined []rawjson.Value
	for _, d := range r.details {
		if d.key != "" {
			d.fields.Set(d.key, rawjson.Text(d.text).Quoted())
		}
		joined = append(joined, d.fields.Value())
	}
	details := wire.List(joined)
	if r.details = nil; details == "" {
		return
	}
	if open := r.turn.Open(); open != nil && open.Kind == llm.Reasoning {
		open.Raw, open.Signed = open.Raw.With(detailsKey, details), true
	} else {
		r.turn.Add(llm.Part{Kind: llm.Reasoning, From: llm.Chat, Raw: reasoningRaw(r.turn.Provider, "", details), Signed: true})
	}
}
