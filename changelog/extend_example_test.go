// The cloud SDKs that catalogs links would double the build for the race detector.
//go:build !race

package changelog_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tidemark/tidemark/catalogs"
	"github.com/tidemark/tidemark/changelog"
)

// deleteCounter is an Accumulator that counts a commit's deletes.
type deleteCounter struct{ n int }

func (c *deleteCounter) Add(batch arrow.RecordBatch) error {
	ops := batch.Column(batch.Schema().FieldIndices("op")[0])
	for row := range ops.Len() {
		if ops.ValueStr(row) == "d" {
			c.n++
		}
	}
	return nil
}

func (c *deleteCounter) Merge(other changelog.Accumulator) error {
	c.n += other.(*deleteCounter).n
	return nil
}

func (c *deleteCounter) Summary() map[string]string {
	return map[string]string{"deletes": strconv.Itoa(c.n)}
}

// deleteGuard is a CommitProcessor that refuses a commit of nothing but deletes.
type deleteGuard struct{}

func (deleteGuard) BeforeCommit(_ context.Context, commit *changelog.Commit) error {
	if commit.Summary["deletes"] == strconv.FormatInt(commit.Rows, 10) {
		return errors.New("refused: every row is a delete")
	}
	return nil
}

func (deleteGuard) AfterCommit(_ context.Context, commit *changelog.Commit) error {
	fmt.Printf("committed %d rows, deletes: %s\n", commit.Rows, commit.Summary["deletes"])
	return nil
}

// An accumulator puts a fact in the snapshot summary, and a processor acts on it.
func ExampleCommitProcessor() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "lake")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // scratch
	cat, err := catalogs.Open(ctx, catalogs.Config{Warehouse: dir})
	if err != nil {
		panic(err)
	}
	defer catalogs.Close(cat) //nolint:errcheck // scratch

	commit := func(rows string) error {
		schema := arrow.NewSchema([]arrow.Field{{Name: "op", Type: arrow.BinaryTypes.String}}, nil)
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
		if err != nil {
			return err
		}
		w, err := changelog.NewWriter(ctx, cat, "cdc.orders", changelog.WriterOptions{
			Accumulators: []func() changelog.Accumulator{func() changelog.Accumulator { return &deleteCounter{} }},
			Processors:   []changelog.CommitProcessor{deleteGuard{}},
		})
		if err != nil {
			return err
		}
		defer w.Close()
		if err := w.Write(ctx, batch); err != nil {
			return err
		}
		_, err = w.Commit(ctx)
		return err
	}
	for _, rows := range []string{`[{"op": "c"}, {"op": "d"}]`, `[{"op": "d"}]`} {
		if err := commit(rows); err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// committed 2 rows, deletes: 1
	// refused: every row is a delete
}
