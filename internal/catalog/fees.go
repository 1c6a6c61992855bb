package catalog

import (
	"cmp"
	"regexp"

	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
)

const cent = money.Dollar / 100

// searchesAlways matches the models that search the web on every turn, and do not say so.
var searchesAlways = regexp.MustCompile(`-search-(preview|api)|:online$`)

// Fees are what a provider charges for its own tools, other than web search.
type Fees struct {
	FileSearch                         money.Nanos // for 1,000
	ContainerHour                      money.Nanos // for each GB of its memory, where that can be chosen
	ImageText, ImageInput, ImageOutput money.Nanos // for a million tokens
}

// newFees completes written fees with the list prices of OpenAI or of Anthropic.
// A free model is taken to run on the operator's own machine, and so do its tools.
func newFees(written *config.Price, anthropic bool) Fees {
	fee := func(given *money.Nanos, usual money.Nanos) money.Nanos {
		if *written.Input+*written.Output == 0 {
			usual = 0
		}
		return *cmp.Or(given, &usual)
	}
	hour := 9 * cent
	if anthropic {
		hour = 5 * cent
	}
	return Fees{
		FileSearch:    fee(written.FileSearch, 250*cent),
		ContainerHour: fee(written.ContainerHour, hour),
		ImageText:     fee(written.ImageText, 5*money.Dollar),
		ImageInput:    fee(written.ImageInput, 8*money.Dollar),
		ImageOutput:   fee(written.ImageOutput, 30*money.Dollar),
	}
}

// Of prices a turn's use of tools, and its containers' minutes times their GB.
func (f *Fees) Of(used *llm.HostedUse, containerMinutes int64) money.Nanos {
	var total millionths
	total.add(used.FileSearches*1000, f.FileSearch)
	total.add(used.ImageText, f.ImageText)
	total.add(used.ImageInput, f.ImageInput)
	total.add(used.ImageOutput, f.ImageOutput)
	return total.round() + scale(f.ContainerHour, config.Factor(containerMinutes)*config.One)/60
}
