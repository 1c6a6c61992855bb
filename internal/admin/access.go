package admin

import (
	"net/http"

	"github.com/toolgate/toolgate/internal/account"
)

func (s *server) listKeys(r *http.Request, org *account.Account) (reply, error) {
	keys, err := s.Accounts.Keys(r.Context(), org.ID)
	return reply{http.StatusOK, list[*account.Key]{keys}}, err
}

type newKeyView struct {
	Secret string `json:"key"`
	*account.Key
}

func (s *server) createKey(r *http.Request, org *account.Account) (reply, error) {
	var body struct {
		Name string `json:"name"`
	}
	if err := decode(r, &body); err != nil {
		return reply{}, err
	}
	secret, key, err := s.Accounts.CreateKey(r.Context(), org.ID, body.Name)
	return reply{http.StatusCreated, newKeyView{secret, key}}, err
}

func (s *server) getKey(r *http.Request) (reply, error) {
	key, err := s.Accounts.Key(r.Context(), r.PathValue("id"))
	return reply{http.StatusOK, key}, err
}

func (s *server) revokeKey(r *http.Request) (reply, error) {
	key, err := s.Accounts.RevokeKey(r.Context(), r.PathValue("id"))
	return reply{http.StatusOK, key}, err
}

func (s *server) listMembers(r *http.Request, org *account.Account) (reply, error) {
	members, err := s.Accounts.Members(r.Context(), org.ID)
	return reply{http.StatusOK, list[*account.Member]{members}}, err
}

func (s *server) putMember(r *http.Request, org *account.Account) (reply, error) {
	var body struct {
		Name  string `json:"name"`
		Email string `json:"email"`
	}
	if err := decode(r, &body); err != nil {
		return reply{}, err
	}
	member, err := s.Accounts.PutMember(r.Context(), org.ID, body.Name, body.Email)
	return reply{http.StatusOK, member}, err
}

func (s *server) removeMember(r *http.Request, org *account.Account) (reply, error) {
	return reply{status: http.StatusNoContent}, s.Accounts.RemoveMember(r.Context(), org.ID, r.PathValue("member"))
}
