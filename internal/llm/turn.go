package llm

import "github.com/toolgate/toolgate/internal/rawjson"

// Stop is why a model stopped writing.
type Stop uint8

// The zero Stop means that the turn has not ended.
const (
	Finished Stop = iota + 1
	Called
	OutOfTokens
	Filtered
)

// CutShort reports whether the model was stopped before it was done.
func (s Stop) CutShort() bool { return s == OutOfTokens || s == Filtered }

// MaxCalls is how many calls one turn may make.
const MaxCalls = 128

// Sink takes an answer piece by piece. Parts never overlap.
type Sink interface {
	// Begin opens a text or reasoning part, whose text is still to come.
	Begin(p *Part)
	// Delta adds to the open part's text.
	Delta(text rawjson.Text)
	// End gives a whole part. Only text and reasoning were begun before.
	End(p *Part)
	// Started says that the gateway is running a call. End gives its result.
	Started(w *Work)
	// Flush sends what has been written.
	Flush()
}

// Replay gives finished parts to a sink as if they were being written.
func Replay(sink Sink, parts []Part) {
	for i := range parts {
		p := &parts[i]
		switch p.Kind {
		case Text, Reasoning:
			sink.Begin(p)
			if p.Text != "" {
				sink.Delta(p.Text)
			}
		case ServerWork:
			sink.Started(p.Work)
		}
		sink.End(p)
	}
}

// Turn is one reply of a model, built as it arrives. Parts go on to Sink until
// the first call. From there they wait, because only the end of the turn shows
// whether its calls are whole and who runs them.
type Turn struct {
	Parts []Part
	Shown int // how many of Parts the sink has had
	Sink  Sink

	Stop     Stop
	Usage    Usage
	Aside    Usage // passes that the provider charges for and leaves out of Usage
	Hosted   HostedUse
	Counted  bool  // the provider has given its final usage
	Written  int64 // bytes of output so far, for an estimate when it has not
	Protocol Protocol
	Provider string
	Native   rawjson.Object // fields of the reply that only its own protocol has
	Objects  []string       // ids of what the provider has stored

	open    bool
	text    []byte
	holding bool
}

// Begin opens a text or reasoning part, and closes the one before.
func (t *Turn) Begin(p Part) {
	t.Close()
	t.Parts, t.open = append(t.Parts, p), true
	if t.showing() {
		t.Sink.Begin(t.Open())
	}
}

// Open gives the part being written, or nil.
func (t *Turn) Open() *Part {
	if !t.open {
		return nil
	}
	return &t.Parts[len(t.Parts)-1]
}

// Write adds text to the open part, or to a new one if that is of another kind.
func (t *Turn) Write(kind Kind, text rawjson.Text) {
	if text == "" {
		return
	}
	if p := t.Open(); p == nil || p.Kind != kind {
		t.Begin(Part{Kind: kind})
	}
	t.text = append(t.text, text...)
	t.Written += int64(len(text))
	if t.showing() {
		t.Sink.Delta(text)
	}
}

// Pending gives the open part's text so far.
func (t *Turn) Pending() rawjson.Text { return rawjson.Text(rawjson.View(t.text)) }

// Close ends the open part, if there is one.
func (t *Turn) Close() {
	p := t.Open()
	if p == nil {
		return
	}
	p.Text, t.text, t.open = t.Pending(), nil, false
	if t.showing() {
		t.Sink.End(p)
		t.Shown++
	}
}

// Add appends a whole part.
func (t *Turn) Add(p Part) {
	t.Close()
	t.Parts = append(t.Parts, p)
	t.Written += int64(len(p.Text))
	t.holding = t.holding || p.Kind == Call
	if t.showing() {
		Replay(t.Sink, t.Parts[t.Shown:])
		t.Shown++
	}
}

// Hold keeps all later parts from the sink.
func (t *Turn) Hold() {
	t.Close()
	t.holding = true
}

func (t *Turn) showing() bool { return t.Sink != nil && !t.holding }

// StopFor gives the reason that suits parts: a call is reported exactly when
// there is one, whatever the provider said, unless the turn was cut short.
func StopFor(parts []Part, reported Stop) Stop {
	if reported.CutShort() {
		return reported
	}
	if (&Message{Parts: parts}).Has(Call) {
		return Called
	}
	return Finished
}
