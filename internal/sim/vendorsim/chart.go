package vendorsim

import (
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
)

//go:embed chart.html
var chartSource string

var chartTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Parse(chartSource))
})

func serveChart(page string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		data, ok := seriesByID(strings.TrimSuffix(r.PathValue("id"), ".svg"))
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		if page == "image" {
			w.Header().Set("Content-Type", "image/svg+xml")
		}
		_ = chartTemplates().ExecuteTemplate(w, page, draw(data)) // it fails only if the reader has left
	}
}

// The plot's edges, in a 400 by 250 picture.
const plotLeft, plotRight, plotTop, plotBottom = 52.0, 384.0, 36.0, 220.0

// chart is a series laid out for chart.html.
type chart struct {
	Series     series
	Grid, Axis []mark
	Bars       []mark // for a quarterly series; the others have Line and Area
	Line, Area string
	Last       mark
}

type mark struct {
	X, Y, Height float64
	Text         string
}

func draw(data series) chart {
	low, high := slices.Min(data.values), slices.Max(data.values)
	if data.quarterly {
		low = 0 // a bar's length is its value
	}
	step := roundStep((high - low) / 4)
	low, high = math.Floor(low/step)*step, math.Ceil(high/step)*step
	y := func(value float64) float64 {
		return math.Round(plotBottom - (value-low)/(high-low)*(plotBottom-plotTop))
	}

	c := chart{Series: data}
	for level := low; level < high+step/2; level += step {
		c.Grid = append(c.Grid, mark{Y: y(level), Text: strings.Replace(fmt.Sprintf(data.format, level), ".0B", "B", 1)})
	}
	slot := (plotRight - plotLeft) / float64(len(data.values))
	for i, value := range data.values {
		x := math.Round(plotLeft + slot*(float64(i)+0.5))
		c.Last = mark{X: x, Y: y(value), Height: plotBottom - y(value), Text: data.value(i)}
		if (len(data.values)-1-i)%3 == 0 {
			c.Axis = append(c.Axis, mark{X: x, Text: data.period(i)})
		}
		if data.quarterly {
			c.Bars = append(c.Bars, c.Last)
		} else {
			c.Line += fmt.Sprintf("%v,%v ", x, y(value))
		}
	}
	c.Area = fmt.Sprintf("%v,%v %s%v,%v", math.Round(plotLeft+slot/2), plotBottom, c.Line, c.Last.X, plotBottom)
	c.Last.Text += " in " + data.period(len(data.values)-1)
	return c
}

// roundStep gives the least of 1, 2, 5, 10, 20… or their tenths that is at least rough.
func roundStep(rough float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*unit >= rough {
			return multiple * unit
		}
	}
	return 10 * unit
}
