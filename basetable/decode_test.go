package basetable_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
)

// decoded spells the values of a Parquet file, or the bounds in a manifest, those of removed files too.
func decoded(t *testing.T, path string, content []byte) string {
	var text strings.Builder
	switch name := filepath.Base(path); {
	case strings.HasSuffix(name, ".parquet"):
		rows := must(pqarrow.ReadTable(t.Context(), bytes.NewReader(content), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator))
		for i := range int(rows.NumCols()) {
			fmt.Fprint(&text, rows.Column(i).Data().Chunks())
		}
	case strings.HasSuffix(name, ".avro") && !strings.HasPrefix(name, "snap-"):
		// The reader wants to be told what the manifest list would say.
		for _, version := range []int{2, 3} {
			entries, _ := iceberg.ReadManifest(iceberg.NewManifestFile(version, path, int64(len(content)), 0, 1).Build(), bytes.NewReader(content), false)
			for _, entry := range entries {
				fmt.Fprintf(&text, "%v", entry.DataFile().FilePath())
				for _, bounds := range []map[int][]byte{entry.DataFile().LowerBoundValues(), entry.DataFile().UpperBoundValues()} {
					for _, bound := range bounds {
						text.Write(bound)
					}
				}
			}
		}
	}
	return text.String()
}
