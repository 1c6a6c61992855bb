package account

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/store/storetest"
)

// fixture is a gateway and a command on one database, with a clock that only the test moves.
type fixture struct {
	*testing.T
	gateway, command *Service
	org              *Account
	elapsed          time.Duration
}

func eachEngine(t *testing.T, test func(*fixture)) {
	storetest.Each(t, func(t *testing.T, source string) {
		f := &fixture{T: t}
		start := time.Now().Truncate(time.Second)
		for _, s := range []**Service{&f.gateway, &f.command} {
			*s = New(storetest.Open(t, source))
			(*s).now = func() time.Time { return start.Add(f.elapsed) }
			t.Cleanup((*s).Close)
		}
		f.must(f.create("acme"))
		f.org = get(f.command.Org(t.Context(), "acme"))
		test(f)
	})
}

func get[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) fails(want error) func(any, error) {
	return func(_ any, err error) {
		f.Helper()
		if !errors.Is(err, want) {
			f.Errorf("got %v, want %v", err, want)
		}
	}
}

func (f *fixture) create(name string) error {
	return f.command.db.Write(f.Context(), func(tx store.Tx) error {
		_, err := Insert(f.Context(), tx, Account{Name: name})
		return err
	})
}

func (f *fixture) key() (string, *Key) {
	secret, key, err := f.command.CreateKey(f.Context(), f.org.ID, "deploys")
	f.must(err)
	return secret, key
}

func TestNames(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		f.fails(ErrExists)(nil, f.create(" acme\n"))
		for _, name := range []string{"", " ", "..", "a\nb", "a\x1b[2J", "\xff", strings.Repeat("é", 101)} {
			f.fails(ErrInvalid)(nil, f.create(name))
		}
		f.fails(ErrNotFound)(f.command.Org(f.Context(), "no\x00body"))
		f.must(f.create("Zoë's; DROP TABLE accounts?"))

		personal := get(f.command.Personal(f.Context(), "acme"))
		if again := get(f.gateway.Personal(f.Context(), "acme")); !personal.Personal || personal.ID == f.org.ID || again.ID != personal.ID {
			f.Errorf("got %+v and then %+v, want one account apart from the organization", personal, again)
		}
		if all := get(f.command.List(f.Context())); len(all) != 3 || all[0].ID != f.org.ID || !all[2].Personal {
			f.Errorf("listed %+v", all)
		}
	})
}

func TestGatewaySeesACommandsChangesWithinASecond(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		secret, key := f.key()
		if caller := get(f.gateway.Authenticate(f.Context(), secret)); caller.KeyID != key.ID || caller.Account.Metered() {
			f.Fatalf("the caller is %+v", caller)
		}
		f.must(f.command.SetCap(f.Context(), f.org.ID, new(money.Dollar)))
		f.elapsed += time.Second
		if caller := get(f.gateway.Authenticate(f.Context(), secret)); !caller.Account.Metered() {
			f.Error("the new cap was not seen")
		}
		get(f.command.RevokeKey(f.Context(), key.ID))
		f.elapsed += time.Second
		f.fails(ErrUnknownKey)(f.gateway.Authenticate(f.Context(), secret))
	})
}

func TestRevokingInTheGatewayWorksAtOnce(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		secret, _ := f.key()
		get(f.gateway.Authenticate(f.Context(), secret))
		first := get(f.gateway.RevokeKey(f.Context(), secret+"\r\n"))
		f.fails(ErrUnknownKey)(f.gateway.Authenticate(f.Context(), secret))
		f.elapsed += time.Hour
		if again := get(f.gateway.RevokeKey(f.Context(), secret)); !again.RevokedAt.Equal(*first.RevokedAt) {
			f.Errorf("revoked at %v and then at %v", first.RevokedAt, again.RevokedAt)
		}
		if _, err := f.gateway.RevokeKey(f.Context(), secret[:40]); !errors.Is(err, ErrNotFound) || strings.Contains(err.Error(), secret[:40]) {
			f.Errorf("revoking part of a key gave %v, want a refusal that does not repeat it", err)
		}
	})
}

func TestCacheHoldsOnlyGoodKeysAndOnlyForASecond(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		secret, _ := f.key()
		for _, bad := range []string{"", "sk-123", secret[:keyLength-1] + "g", keyPrefix + randomHex(48)} {
			f.fails(ErrUnknownKey)(f.gateway.Authenticate(f.Context(), bad))
		}
		if len(f.gateway.callers) != 0 {
			f.Errorf("%d unknown keys are cached", len(f.gateway.callers))
		}
		get(f.gateway.Authenticate(f.Context(), secret))
		f.gateway.background.Wait()
		f.must(f.gateway.db.Close())
		get(f.gateway.Authenticate(f.Context(), secret))
		f.elapsed += time.Second
		f.fails(store.ErrUnavailable)(f.gateway.Authenticate(f.Context(), secret))
	})
}

func TestLastUseIsWrittenOnceAMinute(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		secret, key := f.key()
		if key.LastUsedAt != nil || !strings.HasPrefix(secret, key.Prefix) || key.Name != "deploys" || key.Account != "acme" {
			f.Fatalf("a new key is %+v", key)
		}
		for _, tt := range []struct{ used, recorded time.Duration }{{0, 0}, {59 * time.Second, 0}, {time.Minute, time.Minute}} {
			f.elapsed = tt.used
			get(f.gateway.Authenticate(f.Context(), secret))
			f.gateway.background.Wait()
			if got := get(f.command.Keys(f.Context(), f.org.ID))[0].LastUsedAt.Sub(key.CreatedAt); got != tt.recorded {
				f.Errorf("after a use at %v, the last use is at %v, want %v", tt.used, got, tt.recorded)
			}
		}
		if others, all := get(f.command.Keys(f.Context(), f.org.ID+1)), get(f.command.Keys(f.Context(), 0)); len(others) != 0 || len(all) != 1 {
			f.Errorf("another account has %d keys, and all have %d", len(others), len(all))
		}
	})
}

func signIn(ctx context.Context, s *Service, member *Member) (session string) {
	return get(s.RedeemLogin(ctx, get(s.NewLogin(ctx, member))))
}

func TestKeysAndTokensAreNotStored(t *testing.T) {
	source := storetest.SQLite(t)
	s := New(storetest.Open(t, source))
	secret, key, err := s.CreateKey(t.Context(), get(s.Personal(t.Context(), "me")).ID, "")
	if err != nil {
		t.Fatal(err)
	}
	secrets := []string{secret[shownLength:], get(s.NewLogin(t.Context(), nil)), signIn(t.Context(), s, nil)}
	stored := append(get(os.ReadFile(source)), get(os.ReadFile(source+"-wal"))...)
	if !bytes.Contains(stored, []byte(key.ID)) {
		t.Fatal("the files do not hold the key's row")
	}
	for i, secret := range secrets {
		if bytes.Contains(stored, []byte(secret)) {
			t.Errorf("secret %d is in the database", i)
		}
	}
}

func TestLoginLinkWorksOnce(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		token := get(f.command.NewLogin(f.Context(), nil))
		f.fails(ErrNotFound)(f.gateway.Session(f.Context(), token))
		var sessions atomic.Int64
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				if session, err := f.gateway.RedeemLogin(f.Context(), token); err == nil && get(f.command.Session(f.Context(), session)).Operator() {
					sessions.Add(1)
				}
			})
		}
		if wg.Wait(); sessions.Load() != 1 {
			f.Errorf("one link made %d sessions", sessions.Load())
		}
	})
}

func TestLinksAndSessionsEnd(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		s, ctx := f.gateway, f.Context()
		member := get(s.PutMember(ctx, f.org.ID, "dev", ""))
		link, expiring, signedOut := get(s.NewLogin(ctx, member)), signIn(ctx, s, member), signIn(ctx, s, member)
		if who := get(s.Session(ctx, expiring)); who.Operator() || who.Account.ID != f.org.ID || who.Member.Name != "dev" {
			f.Fatalf("signed in as %+v", who)
		}
		f.fails(ErrNotFound)(s.RedeemLogin(ctx, expiring))
		f.must(s.EndSession(ctx, signedOut))
		f.fails(ErrNotFound)(s.Session(ctx, signedOut))
		f.elapsed = LoginLifetime
		f.fails(ErrNotFound)(s.RedeemLogin(ctx, link))
		f.elapsed = SessionLifetime
		f.fails(ErrNotFound)(s.Session(ctx, expiring))

		// SQLite reuses the id of a removed member.
		link, session := get(s.NewLogin(ctx, member)), signIn(ctx, s, member)
		f.must(s.RemoveMember(ctx, f.org.ID, "dev"))
		get(s.PutMember(ctx, f.org.ID, "successor", ""))
		f.fails(ErrNotFound)(s.Session(ctx, session))
		f.fails(ErrNotFound)(s.RedeemLogin(ctx, link))
	})
}

func TestASessionThatRestsOnAnAddressEndsWithIt(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		s, ctx := f.gateway, f.Context()
		member := get(s.PutMember(ctx, f.org.ID, "dev", "dev@example.com"))
		byLink, byAddress := signIn(ctx, s, member), get(s.RedeemLogin(ctx, get(s.NewVerifiedLogin(ctx, member, "Dev@example.com"))))
		if who := get(s.Session(ctx, byAddress)); who.Email != "dev@example.com" {
			f.Errorf("signed in as %+v", who)
		}
		get(f.command.PutMember(ctx, f.org.ID, "dev", "successor@example.com"))
		f.fails(ErrNotFound)(s.Session(ctx, byAddress))
		get(s.Session(ctx, byLink))
	})
}

func TestMembersAndTheirEmails(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		s, ctx := f.command, f.Context()
		first := get(s.PutMember(ctx, f.org.ID, "kit", "Kit@Example.com"))
		if again := get(s.PutMember(ctx, f.org.ID, "kit", "")); *again != *first {
			f.Errorf("the member changed from %+v to %+v", first, again)
		}
		get(s.PutMember(ctx, f.org.ID, "dev", ""))
		for email, want := range map[string]int{"KIT@example.com": 1, "": 0, "\u212Ait@example.com": 0} {
			if got := get(s.MembersByEmail(ctx, email)); len(got) != want {
				f.Errorf("%q found %d members, want %d", email, len(got), want)
			}
		}
		f.fails(ErrInvalid)(s.PutMember(ctx, f.org.ID, "dev", "Dev <dev@example.com>"))
		f.fails(ErrNotFound)(nil, s.RemoveMember(ctx, f.org.ID+1, "dev"))
		if members := get(s.Members(ctx, f.org.ID)); len(members) != 2 || members[0].Name != "dev" {
			f.Errorf("the members are %+v", members)
		}
	})
}

func TestSecretIsTheSameOnEveryNode(t *testing.T) {
	eachEngine(t, func(f *fixture) {
		var theirs []byte
		var wg sync.WaitGroup
		wg.Go(func() { theirs = get(f.command.Secret(f.Context(), "seal")) })
		ours := get(f.gateway.Secret(f.Context(), "seal"))
		wg.Wait()
		if len(ours) != 32 || !bytes.Equal(ours, theirs) || bytes.Equal(ours, get(f.gateway.Secret(f.Context(), "other"))) {
			f.Errorf("the secrets are %x and %x", ours, theirs)
		}
	})
}
