package seal_test

import (
	"bytes"
	"testing"

	"github.com/toolgate/toolgate/internal/seal"
)

// Clients keep sealed items for as long as they keep a conversation, so this one must open in every release.
const kept = "ASM3i8B35cVr_pLuGzJnxVVBKc_h_2xvthwH9USX5TqRAK3Aynx8IUs8vAv0ekSW5UDoKZaxINLB5SzFbUwHS47yAJ" +
	"6N7PUoQbNl5JZ_DQpYtAwG2nN8suPRLcasdw8xUGB9G8_iizY9ItDR2750fpI2BypqTgIqkgw-v435Qbc"

func TestAnItemSealedByAnEarlierReleaseOpens(t *testing.T) {
	key := bytes.Repeat([]byte{7}, 32)
	work, ok := seal.Sealer{Key: key, Account: 1}.Open(kept)
	if !ok || work.ID != "ts_1_0" || work.Function != "tako_search" || work.Arguments.Str() != `{"query":"CPI"}` || work.Result != `{"cards":[]}` {
		t.Fatalf("opened %+v, %v", work, ok)
	}
	if _, ok := (seal.Sealer{Key: key, Account: 2}).Open(kept); ok {
		t.Error("another account opened it")
	}
}
