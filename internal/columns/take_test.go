package columns

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

func TestRunsAreTakenAsSingleRowsAre(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var values BytesBuilder
		n := 1 + random.IntN(40)
		for i := range n {
			values.Add([]byte(strings.Repeat(string(rune('A'+i)), random.IntN(4))))
		}
		// The nulls keep their bytes, which must not be copied.
		masked := Without(values.Array(arrow.BinaryTypes.String), func(int) bool { return random.IntN(6) == 0 })
		a := array.NewSlice(masked, int64(random.IntN(n+1)/2), int64(n))
		refs := []Ref{}
		for row := range int32(a.Len()) {
			if random.IntN(5) > 0 {
				refs = append(refs, Ref{Row: row})
			}
		}
		if got, want := takeRuns(a, refs), Take(a, refs); !array.Equal(got, want) || !bytes.Equal(View(got).Data, View(want).Data) {
			t.Fatalf("rows %v of %v: got %v, want %v", refs, a, got, want)
		}
	}
}
