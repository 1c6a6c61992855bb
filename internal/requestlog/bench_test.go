package requestlog

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/store/storetest"
)

// prose compresses about as well as English does.
func prose(random *rand.Rand, size int) []byte {
	words := rand.NewZipf(random, 1.1, 2, 20_000)
	var text []byte
	for len(text) < size {
		word := words.Uint64()
		text = fmt.Appendf(text, "%x ", (word+1)*2654435761%(1<<(12+word%5*6)))
	}
	return text[:size]
}

// BenchmarkRequest is the whole cost of logging a request and its response on
// SQLite, with the log at its size limit. Run it with -cpu 1.
func BenchmarkRequest(b *testing.B) {
	for _, tt := range []struct {
		name                string
		size, conversations int
	}{{"small", 300, 1000}, {"100KB-one-conversation", 100_000, 1}, {"100KB-all-different", 100_000, 64}} {
		b.Run(tt.name, func(b *testing.B) {
			f := newFixture(b, storetest.SQLite(b))
			l := f.open(Options{MaxBytes: 8 << 20})
			random := rand.New(rand.NewPCG(1, 2))
			var bodies [][][]byte
			for range tt.conversations {
				bodies = append(bodies, [][]byte{prose(random, tt.size)})
			}
			response := [][]byte{prose(random, 400)}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				id := ledger.NewID()
				l.Append(Record{AccountID: f.org, RequestID: id, Kind: Request, Body: bodies[i%len(bodies)]})
				l.Append(Record{AccountID: f.org, RequestID: id, Kind: Response, Body: response})
				if len(l.queue) > 1 {
					l.write(b.Context(), 1)
				}
			}
		})
	}
}
