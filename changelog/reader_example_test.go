// The cloud SDKs that catalogs links would double the build for the race detector.
//go:build !race

package changelog_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/tidemark/tidemark/catalogs"
	"github.com/tidemark/tidemark/changelog"
)

func ExampleRead() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "lake")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	cat, err := catalogs.Open(ctx, catalogs.Config{Warehouse: dir})
	if err != nil {
		panic(err)
	}
	defer func() { _ = catalogs.Close(cat) }()
	events := strings.NewReader(`{"op": "c", "lsn": 1, "id": 1, "city": "Oslo"}
{"op": "c", "lsn": 2, "id": 2, "city": "Rome"}
{"op": "u", "lsn": 3, "id": 1, "city": "Bern"}
{"op": "d", "lsn": 4, "id": 2}`)
	if _, err := changelog.AppendFiles(ctx, cat, "shop.changes", []string{"-"}, changelog.AppendOptions{Stdin: events}); err != nil {
		panic(err)
	}

	changes, err := changelog.Read(ctx, cat, "shop.changes", changelog.ReadOptions{
		Shape: changelog.Shape{Key: []string{"id"}, OrderBy: []string{"lsn"}, OpColumn: "op"},
	})
	if err != nil {
		panic(err)
	}
	for batch, err := range changes.Batches(ctx) {
		if err != nil {
			panic(err)
		}
		ids := batch.Rows.Column(batch.Rows.Schema().FieldIndices("id")[0])
		for i, op := range batch.Ops {
			fmt.Println("id", ids.ValueStr(i), "deleted:", op == changelog.Delete)
		}
	}
	// Pass changes.Next as After to go on from here.

	// Output:
	// id 1 deleted: false
	// id 2 deleted: false
	// id 1 deleted: false
	// id 2 deleted: true
}
