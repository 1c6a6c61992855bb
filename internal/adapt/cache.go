package adapt

import (
	"slices"

	"github.com/toolgate/toolgate/internal/llm"
)

const (
	mostMarkers = 4
	marker      = `{"type":"ephemeral"}`
)

// markNewest puts a cache marker on the conversation's last block, if the
// client has left one free. Being last, it never precedes a longer-lived one.
func (f *fitter) markNewest() {
	if len(f.Messages) == 0 || f.markers() >= mostMarkers || !f.foreign && f.Fields.Get("cache_control").Given() {
		return
	}
	last := f.Messages[len(f.Messages)-1]
	for i, p := range slices.Backward(last.Parts) {
		if p.Cache != "" || countMarkers(p.More().Content) > 0 {
			return
		}
		if p.Kind == llm.Reasoning || p.Kind == llm.Opaque || p.Kind == llm.Text && p.Text.IsBlank() {
			continue
		}
		last.Parts, last.Changed = slices.Clone(last.Parts), true
		last.Parts[i].Cache = marker
		f.Messages = append(slices.Clip(f.Messages[:len(f.Messages)-1]), last)
		return
	}
}

func (f *fitter) markers() (count int) {
	for i := range f.Tools {
		if f.Tools[i].Cache.Given() {
			count++
		}
	}
	for i := range f.Messages {
		count += countMarkers(f.Messages[i].Parts)
	}
	return count
}

func countMarkers(parts []llm.Part) (count int) {
	for i := range parts {
		if parts[i].Cache != "" {
			count++
		}
		count += countMarkers(parts[i].More().Content)
	}
	return count
}
