package llm

// Usage is what one model turn consumed. Input, CacheRead, CacheWrite,
// CacheWrite1h and Output never overlap, whatever the provider's convention.
type Usage struct {
	Input        int64
	CacheRead    int64
	CacheWrite   int64 // at the provider's default lifetime
	CacheWrite1h int64 // at its long lifetime
	Output       int64

	Reasoning   int64 // the part of Output spent thinking
	AudioInput  int64 // the part of Input that was audio
	AudioOutput int64 // the part of Output that was audio

	WebSearches int64  // searches that the provider ran itself
	ServiceTier string // as the provider reports it, such as "priority" or "flex"
}

// Prompt is the size of the whole prompt, cached or not.
func (u Usage) Prompt() int64 { return u.Input + u.CacheRead + u.CacheWrites() }

// CacheWrites counts the tokens written to the cache, at any lifetime.
func (u Usage) CacheWrites() int64 { return u.CacheWrite + u.CacheWrite1h }

// Add adds v's counts to u.
func (u *Usage) Add(v Usage) {
	u.Input += v.Input
	u.CacheRead += v.CacheRead
	u.CacheWrite += v.CacheWrite
	u.CacheWrite1h += v.CacheWrite1h
	u.Output += v.Output
	u.Reasoning += v.Reasoning
	u.AudioInput += v.AudioInput
	u.AudioOutput += v.AudioOutput
	u.WebSearches += v.WebSearches
}

// HostedUse is what a turn used of its provider's own tools, other than web search.
type HostedUse struct {
	FileSearches int64
	Containers   []string // in which code ran, by id; "" while the id is not known

	Images                             int64
	Sketches                           int64 // images that the client has seen in part, and that never finished
	ImageText, ImageInput, ImageOutput int64 // tokens of the model that drew them
}

// Any reports whether a tool was used.
func (h *HostedUse) Any() bool {
	return h.FileSearches+h.Images+h.Sketches+h.ImageOutput > 0 || len(h.Containers) > 0
}
