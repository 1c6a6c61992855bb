package money_test

import (
	"testing"

	"github.com/toolgate/toolgate/internal/money"
)

func TestAmountsAreReadAndWrittenExactly(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0", "10": "10", "$0.007": "0.007", ".5\n": "0.5", "1e-9": "0.000000001", "-2.50": "-2.5", "999999999.999999999": "999999999.999999999",
	} {
		if got, err := money.Parse(text); err != nil || got.String() != want {
			t.Errorf("Parse(%q) = %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "ten", "1,000", "1/2", "0x10", "NaN", "0.0000000001", "1e10"} {
		if got, err := money.Parse(text); err == nil {
			t.Errorf("Parse(%q) = %v, want an error", text, got)
		}
	}
}
