package console

import (
	"net/http"
	"strings"

	"github.com/toolgate/toolgate/internal/money"
)

const maxForm = 16 << 10

// form handles a posted form. If it is refused, page shows it again, with the reason and what was typed.
func form(submit, page handler) handler {
	return func(c *console, v *visit) error {
		v.Body = http.MaxBytesReader(v.w, v.Body, maxForm)
		if err := v.ParseForm(); err != nil {
			return invalid("The form is malformed, or larger than 16 KB.")
		}
		err := submit(c, v)
		if refused := explain(err); refused != nil && refused.status == http.StatusBadRequest {
			v.refused = refused
			return page(c, v)
		}
		return err
	}
}

// amount reads dollars from a form's field. It is nil if the field was left empty.
func (v *visit) amount(field string) (*money.Nanos, error) {
	text := strings.TrimSpace(v.PostForm.Get(field))
	if text == "" {
		return nil, nil
	}
	amount, err := money.Parse(text)
	if err != nil {
		return nil, invalid(err.Error() + ".")
	}
	return &amount, nil
}
