package parallel

import (
	"context"
	"slices"
	"time"

	"github.com/toolgate/toolgate/internal/tool"
)

const (
	maxImageQueries = 3

	imageDescription = "Find images on the web with Parallel. Returns each image's URL, title, size and source page, not the image itself."
	imageSchema      = `{"type":"object","properties":{` +
		`"objective":{"type":"string","description":"One sentence that describes the images you want."},` +
		`"search_queries":{"type":"array","items":{"type":"string"},"minItems":1,"maxItems":3,` +
		`"description":"1 to 3 keyword queries of a few words each."}},"required":["objective","search_queries"]}`
)

func (c *Client) imageSearch() *tool.Tool {
	return &tool.Tool{
		Info: tool.Info{
			Type:        "parallel:image_search",
			Description: "Images from the web: their URLs, source pages and sizes",
			Price:       listPrice,
			Params:      listParams("better"),
		},
		Sample: `{"search_queries":["lighthouse"]}`,
		Functions: func(_ context.Context, params tool.Values) ([]tool.Function, error) {
			plan := func(arguments string) (tool.Plan, error) {
				return c.planImages(arguments, params.Choice("mode"), params.Whole("max_results"))
			}
			return []tool.Function{{Name: "parallel_image_search", Description: imageDescription, Schema: imageSchema, Plan: plan}}, nil
		},
	}
}

type image struct {
	Title         *string  `json:"title"`
	ImageURL      string   `json:"image_url"`
	SourcePageURL string   `json:"source_page_url"`
	Width         *float64 `json:"width"`
	Height        *float64 `json:"height"`
}

func (c *Client) planImages(arguments, mode string, limit int) (tool.Plan, error) {
	args := tool.ReadArguments(arguments)
	query := readQuery(args, mode)
	// A model that writes as many queries as web search takes does not lose the call.
	query.Queries = query.Queries[:min(len(query.Queries), maxImageQueries)]
	return query.plan("image_search", c.attempt(ModePrice(mode), 15*time.Second, func(ctx context.Context) (tool.Result, error) {
		images, err := results[image](ctx, c, "/v1/images/search", queryRequest{query, settings{MaxResults: limit}})
		if err != nil {
			return tool.Result{}, err
		}
		images = slices.DeleteFunc(images, func(i image) bool {
			return tool.WebURL(i.ImageURL) == nil || tool.WebURL(i.SourcePageURL) == nil
		})
		return listResult(images, limit, ModePrice(mode))
	})), args.Err()
}
