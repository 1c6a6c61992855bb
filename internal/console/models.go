package console

import (
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/tool"
)

// models lists those that an account may know of.
func (c *console) models(org *account.Account) []*catalog.Model {
	return slices.DeleteFunc(slices.Clone(c.Catalog.List()), func(model *catalog.Model) bool { return !model.OpenTo(org.Name, org.Personal) })
}

type modelsPage struct {
	Tools  []tool.Info
	Models []modelRow
	Source string
}

type modelRow struct {
	*catalog.Model
	Price *catalog.Price // its first route's, at this hour
}

func (c *console) modelsAndTools(v *visit) error {
	page := modelsPage{Tools: c.tools(v.org), Source: strings.TrimSpace(catalog.Source)}
	for _, model := range c.models(v.org) {
		row := modelRow{Model: model}
		if price := model.Routes[0].Price; price != nil {
			row.Price = price.At(time.Now())
		}
		page.Models = append(page.Models, row)
	}
	return c.render(v, modelsView, page)
}
