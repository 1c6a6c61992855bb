package api

import (
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
)

// modelList has the fields of both OpenAI's list and Anthropic's, so that either SDK reads it.
type modelList struct {
	Object  string      `json:"object"`
	Data    []modelInfo `json:"data"`
	HasMore bool        `json:"has_more"`
	FirstID *string     `json:"first_id"`
	LastID  *string     `json:"last_id"`
}

type modelInfo struct {
	ID          string `json:"id"`
	Object      string `json:"object"`
	Type        string `json:"type"`
	DisplayName string `json:"display_name"`
	Created     int64  `json:"created"`
	CreatedAt   string `json:"created_at"`
	OwnedBy     string `json:"owned_by"`

	Price     *price `json:"price"`
	MaxOutput int64  `json:"max_output_tokens,omitempty"`
	Composite bool   `json:"composite,omitempty"`
	Dedicated bool   `json:"dedicated,omitempty"`
}

// rates are in dollars per million tokens.
type rates struct {
	Input        money.Nanos `json:"input"`
	Output       money.Nanos `json:"output"`
	CacheRead    money.Nanos `json:"cache_read"`
	CacheWrite   money.Nanos `json:"cache_write"`
	CacheWrite1h money.Nanos `json:"cache_write_1h"`
	AudioInput   money.Nanos `json:"audio_input"`
	AudioOutput  money.Nanos `json:"audio_output"`
}

type fees struct {
	FileSearch    money.Nanos `json:"file_search"`
	ContainerHour money.Nanos `json:"container_hour"`
	ImageText     money.Nanos `json:"image_text"`
	ImageInput    money.Nanos `json:"image_input"`
	ImageOutput   money.Nanos `json:"image_output"`
}

type price struct {
	rates
	WebSearch money.Nanos `json:"web_search,omitempty"`
	fees
	Tiers []tier `json:"tiers,omitempty"`
}

type tier struct {
	Above int64 `json:"above"`
	rates
}

func describe(model *catalog.Model) modelInfo {
	route := model.Routes[0]
	info := modelInfo{
		ID: model.Name, Object: "model", Type: "model", DisplayName: model.Name, CreatedAt: "1970-01-01T00:00:00Z",
		OwnedBy: route.Provider.Name, MaxOutput: route.Quirks.MaxOutput, Composite: model.Composite, Dedicated: model.DedicatedTo != "",
	}
	if route.Price != nil {
		now := route.Price.At(time.Now())
		info.Price = &price{rates: rates(now.Rates), WebSearch: now.WebSearch, fees: fees(now.Fees)}
		for _, t := range now.Tiers {
			info.Price.Tiers = append(info.Price.Tiers, tier{t.Above, rates(t.Rates)})
		}
	}
	return info
}

func (x *exchange) serveModels() *llm.Error {
	if name, one := strings.CutPrefix(x.path, "/models/"); one {
		model, err := x.resolve(name)
		if err != nil {
			return err
		}
		return x.sendValue(describe(model))
	}
	list := modelList{Object: "list", Data: []modelInfo{}}
	for _, model := range x.Catalog.List() {
		if x.mayUse(model) {
			list.Data = append(list.Data, describe(model))
		}
	}
	if n := len(list.Data); n > 0 {
		list.FirstID, list.LastID = &list.Data[0].ID, &list.Data[n-1].ID
	}
	return x.sendValue(list)
}
