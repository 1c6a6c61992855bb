package admin

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
)

// inOrg looks up the organization that the path names.
func (s *server) inOrg(handle func(*http.Request, *account.Account) (reply, error)) handler {
	return func(r *http.Request) (reply, error) {
		org, err := s.Accounts.Org(r.Context(), r.PathValue("org"))
		if err != nil {
			return reply{}, err
		}
		return handle(r, org)
	}
}

type orgView struct {
	Name       string    `json:"name"`
	RequestLog bool      `json:"request_log"`
	CreatedAt  time.Time `json:"created_at"`
	ledger.Standing
}

func (s *server) view(ctx context.Context, org *account.Account) (orgView, error) {
	standing, err := s.Books.Standing(ctx, org.ID)
	return orgView{org.Name, org.RequestLog, org.CreatedAt, standing}, err
}

func (s *server) listOrgs(r *http.Request) (reply, error) {
	accounts, err := s.Accounts.List(r.Context())
	if err != nil {
		return reply{}, err
	}
	views := []orgView{}
	for _, a := range accounts {
		if a.Personal {
			continue
		}
		view, err := s.view(r.Context(), a)
		if err != nil {
			return reply{}, err
		}
		views = append(views, view)
	}
	return reply{http.StatusOK, list[orgView]{views}}, nil
}

func (s *server) createOrg(r *http.Request) (reply, error) {
	body := struct {
		Name       string       `json:"name"`
		Credit     *money.Nanos `json:"credit_usd"`
		MonthlyCap *money.Nanos `json:"monthly_cap_usd"`
		RequestLog bool         `json:"request_log"`
	}{RequestLog: true}
	if err := decode(r, &body); err != nil {
		return reply{}, err
	}
	org, err := s.Books.CreateOrg(r.Context(),
		ledger.NewOrg{Name: body.Name, Credit: body.Credit, MonthlyCap: body.MonthlyCap, NoRequestLog: !body.RequestLog})
	if err != nil {
		return reply{}, err
	}
	view, err := s.view(r.Context(), org)
	return reply{http.StatusCreated, view}, err
}

func (s *server) getOrg(r *http.Request, org *account.Account) (reply, error) {
	view, err := s.view(r.Context(), org)
	return reply{http.StatusOK, view}, err
}

// capChange tells a null, which removes the cap, from a field left out.
type capChange struct {
	given bool
	limit *money.Nanos
}

func (c *capChange) UnmarshalJSON(data []byte) error {
	if c.given = true; string(data) == "null" {
		return nil
	}
	c.limit = new(money.Nanos)
	return c.limit.UnmarshalJSON(data)
}

func (s *server) updateOrg(r *http.Request, org *account.Account) (reply, error) {
	var body struct {
		MonthlyCap capChange `json:"monthly_cap_usd"`
		RequestLog *bool     `json:"request_log"`
	}
	if err := decode(r, &body); err != nil {
		return reply{}, err
	}
	if body.MonthlyCap.given {
		if err := s.Accounts.SetCap(r.Context(), org.ID, body.MonthlyCap.limit); err != nil {
			return reply{}, err
		}
	}
	if body.RequestLog != nil {
		if err := s.RequestLog.SetEnabled(r.Context(), org.ID, *body.RequestLog); err != nil {
			return reply{}, err
		}
	}
	return s.inOrg(s.getOrg)(r)
}

func (s *server) listCredits(r *http.Request, org *account.Account) (reply, error) {
	credits, err := s.Books.Credits(r.Context(), org.ID)
	return reply{http.StatusOK, list[ledger.Credit]{credits}}, err
}

type grantView struct {
	*ledger.Credit
	Balance *money.Nanos `json:"balance_usd"`
}

func (s *server) grantCredit(r *http.Request, org *account.Account) (reply, error) {
	header := r.Header.Get("Idempotency-Key")
	body := struct {
		Amount         money.Nanos `json:"amount_usd"`
		Note           string      `json:"note"`
		IdempotencyKey string      `json:"idempotency_key"`
	}{IdempotencyKey: header}
	if err := decode(r, &body); err != nil {
		return reply{}, err
	}
	switch {
	case body.Amount <= 0:
		return reply{}, llm.Invalid("amount_usd", "amount_usd is required, and must be more than 0")
	case strings.TrimSpace(body.IdempotencyKey) == "":
		return reply{}, llm.Invalid("idempotency_key",
			"send idempotency_key or the Idempotency-Key header, such as a payment's id, so that a retry cannot grant twice")
	case header != "" && header != body.IdempotencyKey:
		return reply{}, llm.Invalid("idempotency_key", "idempotency_key and the Idempotency-Key header differ")
	}
	credit, fresh, err := s.Books.Grant(r.Context(), org.ID,
		ledger.Credit{Amount: body.Amount, Note: body.Note, IdempotencyKey: body.IdempotencyKey})
	if err != nil {
		return reply{}, err
	}
	status := http.StatusOK
	if fresh {
		status = http.StatusCreated
	}
	standing, err := s.Books.Standing(r.Context(), org.ID)
	return reply{status, grantView{credit, standing.Balance}}, err
}

func (s *server) getUsage(r *http.Request, org *account.Account) (reply, error) {
	query, refusal := ledger.ParseQuery(r.URL.Query())
	if refusal != nil {
		return reply{}, refusal
	}
	usage, err := s.Books.Usage(r.Context(), org, query)
	return reply{http.StatusOK, usage}, err
}
