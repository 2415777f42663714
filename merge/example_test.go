// The cloud SDKs that catalogs links would double the build for the race detector.
//go:build !race

package merge_test

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/tidemark/tidemark/catalogs"
	"github.com/tidemark/tidemark/changelog"
	"github.com/tidemark/tidemark/merge"
)

func ExampleRun() {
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

	result, err := merge.Run(ctx, cat, merge.Options{
		Base:       "shop.customers",
		Changelogs: []string{"shop.changes"},
		Shape:      changelog.Shape{Key: []string{"id"}, OrderBy: []string{"lsn"}, OpColumn: "op"},
	})
	fmt.Println(result.Status, result.Events, result.Inserted, err)

	// The base remembers the rest.
	result, err = merge.Run(ctx, cat, merge.Options{Base: "shop.customers"})
	fmt.Println(result.Status, err)
	// Output:
	// merged 4 1 <nil>
	// up-to-date <nil>
}
