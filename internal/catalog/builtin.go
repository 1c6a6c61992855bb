package catalog

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/toolgate/toolgate/internal/config"
)

//go:generate node generate.mjs

//go:embed prices/*.jsonl
var priceFiles embed.FS

// Source names the list that the built-in prices come from, and its date.
//
//go:embed prices/source.txt
var Source string

// listed is one model in a provider's built-in list.
type listed struct {
	ID       string   `json:"id"`
	Aliases  []string `json:"aliases"`  // other names with the same price
	Prefixes []string `json:"prefixes"` // beginnings of such names
	Old      bool     `json:"old"`      // still priced, but no longer offered
	Periods  []struct {
		schedule
		config.Price
		ServedAs map[string]*config.Price `json:"served_as"` // by service tier
	} `json:"periods"`
}

func (l *listed) price(hourlyDouble bool) *Price {
	var periods []period
	for _, written := range l.Periods {
		p := newPrice(&written.Price, hourlyDouble)
		for tier, price := range written.ServedAs {
			p.serviceTiers[tier] = newPrice(price, hourlyDouble)
		}
		periods = append(periods, period{written.schedule, p})
	}
	first := periods[0].price
	if len(periods) > 1 {
		first.periods = periods[1:]
	}
	return first
}

// priceList is the built-in list of one provider. The zero value knows nothing.
type priceList struct {
	models   []*listed
	byName   map[string]*listed
	byPrefix map[string]*listed
	byFamily map[string]*listed // "maker/model" by [familyName]
}

// loadList reads the list for a kind of provider, if there is one.
func loadList(kind string) (priceList, error) {
	list := priceList{byName: map[string]*listed{}, byPrefix: map[string]*listed{}, byFamily: map[string]*listed{}}
	lines, _ := priceFiles.ReadFile("prices/" + kind + ".jsonl")
	for line := range bytes.Lines(lines) {
		model := new(listed)
		if err := json.Unmarshal(line, model); err != nil {
			return list, fmt.Errorf("the built-in prices of %s: %w", kind, err)
		}
		list.models = append(list.models, model)
		for _, alias := range model.Aliases {
			list.byName[alias] = model
		}
		for _, prefix := range model.Prefixes {
			list.byPrefix[prefix] = model
		}
	}
	for _, model := range list.models {
		list.byName[model.ID] = model
		if name := familyName(model.ID); strings.Contains(model.ID, "/") && list.byFamily[name] == nil {
			list.byFamily[name] = model
		}
	}
	return list, nil
}

var (
	snapshot = regexp.MustCompile(`([-@]20\d\d-?\d\d-?\d\d|[-:]latest)$`)
	// variant is what may follow a listed prefix. A further version number may
	// not: a newer model is better unpriced than billed at an older one's price.
	variant = regexp.MustCompile(`^$|^-([a-z]|\d{3})`)
)

func undated(name string) string { return snapshot.ReplaceAllString(strings.ToLower(name), "") }

// familyName reduces the spellings of a model at different providers to one:
// "anthropic/hourlyDouble-haiku-4.5" and "hourlyDouble-haiku-4-5-20251001" give the same.
func familyName(name string) string {
	return strings.ReplaceAll(undated(name[strings.LastIndex(name, "/")+1:]), ".", "-")
}

// find looks up the provider's own name for a model.
func (l priceList) find(name string) *listed {
	name = strings.ToLower(name)
	for _, exact := range []string{name, undated(name)} {
		if model := l.byName[exact]; model != nil {
			return model
		}
	}
	for end := len(name); end > 0; end-- {
		if model := l.byPrefix[name[:end]]; model != nil && variant.MatchString(name[end:]) {
			return model
		}
	}
	return nil
}
