package console

import (
	"time"

	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/money"
)

const gridSteps = 4

// chart is spend by day, as bars with tools stacked on models. Lengths are
// shares of the drawing, so it fits any width and its labels keep their size.
type chart struct {
	Grid      []gridLine // from zero up
	Bars      []bar
	Slot, Bar percent // the width of a day, and of its bar
}

type gridLine struct {
	Amount money.Nanos
	Y      percent
}

type bar struct {
	Day           time.Time
	Models, Tools money.Nanos

	SlotX, X            percent
	ModelY, ModelHeight percent
	ToolY, ToolHeight   percent
}

func chartByDay(shown period, rows []ledger.Spend) chart {
	bars := make([]bar, shown.days())
	var highest money.Nanos
	for _, row := range rows {
		b := &bars[row.Day.Sub(shown.First)/day]
		if row.Tool {
			b.Tools += row.Cost
		} else {
			b.Models += row.Cost
		}
		highest = max(highest, b.Models+b.Tools)
	}

	step := gridStep(highest)
	top := step * gridSteps
	c := chart{Bars: bars, Slot: share(1, len(bars))}
	c.Bar = min(c.Slot*0.68, 6)
	for amount := money.Nanos(0); amount <= top; amount += step {
		c.Grid = append(c.Grid, gridLine{amount, 100 - share(amount, top)})
	}
	for i := range bars {
		b := &bars[i]
		b.Day = shown.First.AddDate(0, 0, i)
		b.SlotX = share(i, len(bars))
		b.X = b.SlotX + (c.Slot-c.Bar)/2
		b.ModelHeight, b.ToolHeight = share(b.Models, top), share(b.Tools, top)
		b.ModelY = 100 - b.ModelHeight
		b.ToolY = b.ModelY - b.ToolHeight
	}
	return c
}

// gridStep is the least round amount whose grid reaches highest.
func gridStep(highest money.Nanos) money.Nanos {
	for unit := money.Dollar / 1_000_000; ; unit *= 10 {
		for _, multiple := range []money.Nanos{10, 20, 25, 50} {
			if step := unit * multiple; step >= (highest+gridSteps-1)/gridSteps {
				return step
			}
		}
	}
}
