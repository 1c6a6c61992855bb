package parallel

import (
	"context"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/toolgate/toolgate/internal/tool"
)

const (
	placeDescription = "Find places such as restaurants, shops and museums with Parallel. Give a location, or else latitude " +
		"and longitude. Returns each place's address, contacts, rating and opening hours; unknown values are null."
	placeSchema = `{"type":"object","properties":{` +
		`"query":{"type":"string","description":"The kind of place, or its name, without the location."},` +
		`"location":{"type":"string","description":"One city, district, address or postcode to search near."},` +
		`"latitude":{"type":"number","description":"Of the point to search near, from -90 to 90. Needs longitude."},` +
		`"longitude":{"type":"number","description":"Of the point to search near, from -180 to 180. Needs latitude."},` +
		`"max_distance_km":{"type":"number","description":"How far to look: above 0, and at most 200."},` +
		`"open_now":{"type":"boolean","description":"True for only the places that are open now."}},"required":["query"]}`
)

func (c *Client) placeSearch() *tool.Tool {
	return &tool.Tool{
		Info: tool.Info{
			Type:        "parallel:place_search",
			Description: "Restaurants, shops, museums and other places near a location",
			Price:       listPrice,
			Params:      listParams("more complete"),
		},
		Sample: `{"query":"museum","location":"London"}`,
		Functions: func(_ context.Context, params tool.Values) ([]tool.Function, error) {
			plan := func(arguments string) (tool.Plan, error) {
				return c.planPlaces(arguments, params.Choice("mode"), params.Whole("max_results"))
			}
			return []tool.Function{{Name: "parallel_place_search", Description: placeDescription, Schema: placeSchema, Plan: plan}}, nil
		},
	}
}

type placeRequest struct {
	Query         string   `json:"query"`
	Location      string   `json:"location,omitempty"`
	Latitude      *float64 `json:"latitude,omitempty"`
	Longitude     *float64 `json:"longitude,omitempty"`
	MaxDistanceKM *float64 `json:"max_distance_km,omitempty"`
	OpenNow       *bool    `json:"open_now,omitempty"`
	Mode          string   `json:"mode"`
	Settings      settings `json:"advanced_settings"`
}

type place struct {
	Name         string   `json:"name"`
	URL          *string  `json:"url"`
	Address      *string  `json:"address"`
	Phone        *string  `json:"phone"`
	Latitude     *float64 `json:"latitude"`
	Longitude    *float64 `json:"longitude"`
	DistanceKM   *float64 `json:"distance_km"`
	Rating       *string  `json:"rating"` // a word, such as "great"
	PriceLevel   *float64 `json:"price_level"`
	OpeningHours map[string][]struct {
		Opens  *string `json:"opens"`
		Closes *string `json:"closes"`
	} `json:"opening_hours"`
	Timezone *string `json:"timezone"`
	OpenNow  *bool   `json:"open_now"`
}

func (c *Client) planPlaces(arguments, mode string, limit int) (tool.Plan, error) {
	args := tool.ReadArguments(arguments)
	request := placeRequest{
		Query:         args.Text("query", MaxQuery),
		Location:      args.OptionalText("location", MaxQuery),
		Latitude:      args.Number("latitude", -90, 90),
		Longitude:     args.Number("longitude", -180, 180),
		MaxDistanceKM: args.Number("max_distance_km", 0, 200),
		OpenNow:       args.Bool("open_now"),
		Mode:          mode,
		Settings:      settings{MaxResults: limit},
	}
	near := request.Location
	switch {
	case (request.Latitude == nil) != (request.Longitude == nil):
		args.Fail("latitude and longitude go together: give both, or only a location")
	case near == "" && request.Latitude == nil:
		args.Fail("say where to search: give a location, or latitude and longitude")
	case near == "":
		near = fmt.Sprint(*request.Latitude, ",", *request.Longitude)
	case utf8.RuneCountInString(near) < 2:
		args.Fail("location must have at least 2 characters")
	}
	if request.MaxDistanceKM != nil && *request.MaxDistanceKM == 0 {
		args.Fail("max_distance_km must be above 0, or left out")
	}

	run := func(ctx context.Context) (tool.Result, error) {
		places, err := results[place](ctx, c, "/v1/places/search", request)
		if err != nil {
			return tool.Result{}, err
		}
		places = slices.DeleteFunc(places, func(p place) bool { return p.Name == "" })
		for i, p := range places {
			if p.URL != nil && tool.WebURL(*p.URL) == nil {
				places[i].URL = nil
			}
		}
		return listResult(places, limit, ModePrice(mode))
	}
	return tool.Plan{
		Action:   `{"type":"place_search","query":` + tool.Encode(request.Query) + `,"location":` + tool.Encode(near) + `}`,
		Subject:  request.Query + " near " + near,
		Attempts: c.attempt(ModePrice(mode), 20*time.Second, run),
	}, args.Err()
}
