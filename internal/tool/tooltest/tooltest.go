// Package tooltest runs a tool in a test as the loop would, against a simulated vendor.
package tooltest

import (
	"context"
	"encoding/json"
	"net/http/httptest"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/upstream"
)

// Key is the key that a [Vendor] accepts.
const Key = "vendor-secret"

// Vendor serves a recording simulator until the test ends.
func Vendor(t *testing.T, simulate func(vendorsim.Options) *vendorsim.Server) (*vendorsim.Server, upstream.Account) {
	sim := simulate(vendorsim.Options{Key: Key, Record: true})
	server := httptest.NewServer(sim)
	t.Cleanup(server.Close)
	return sim, upstream.Account{BaseURL: server.URL, APIKey: Key, PerMinute: 60, Transport: server.Client().Transport}
}

// Configure asks for one tool with these parameters, as the organization acme.
func Configure(t *testing.T, registry *tool.Registry, typ, parameters string) (*tool.Use, *llm.Error) {
	entry := llm.ServerToolEntry{Type: typ, Raw: `{"type":"` + typ + `","parameters":` + parameters + `}`}
	asked, err := registry.Ask(nil, []llm.ServerToolEntry{entry})
	if err != nil {
		return nil, err
	}
	uses, err := registry.Configure(t.Context(), asked, "acme")
	if err != nil {
		return nil, err
	}
	return uses[0], nil
}

// Function gives the first function of a tool whose parameters must be accepted.
func Function(t *testing.T, registry *tool.Registry, typ, parameters string) tool.Function {
	t.Helper()
	use, err := Configure(t, registry, typ, parameters)
	if err != nil {
		t.Fatal(err)
	}
	return use.Functions[0]
}

// Plan gives the plan for arguments that must be accepted.
func Plan(t *testing.T, function tool.Function, arguments string) tool.Plan {
	t.Helper()
	plan, err := function.Plan(arguments)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// Run runs an attempt within its time limit, and checks what holds for every result.
func Run(t *testing.T, attempt tool.Attempt) (tool.Result, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), attempt.Timeout)
	defer cancel()
	result, err := attempt.Run(ctx)
	if err != nil {
		return result, err
	}
	if len(result.JSON) > tool.MaxResult || !json.Valid([]byte(result.JSON)) || !utf8.ValidString(result.JSON) {
		t.Fatalf("the result, of %d bytes, is too large or not valid: %.200s", len(result.JSON), result.JSON)
	}
	if result.Fee > attempt.Hold {
		t.Fatalf("the fee of %v is over the hold of %v", result.Fee, attempt.Hold)
	}
	return result, nil
}

// Call makes a call that must succeed at its first attempt.
func Call(t *testing.T, function tool.Function, arguments string) tool.Result {
	t.Helper()
	result, err := Run(t, Plan(t, function, arguments).Attempts[0])
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// EqualJSON checks that two texts are the same JSON value.
func EqualJSON(t *testing.T, what, got, want string) {
	t.Helper()
	var values [2]any
	for i, text := range []string{want, got} {
		if err := json.Unmarshal([]byte(text), &values[i]); err != nil {
			t.Fatalf("%s: %v in %s", what, err, text)
		}
	}
	if diff := cmp.Diff(values[0], values[1]); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
