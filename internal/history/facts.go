package history

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/tidemark/tidemark/internal/cdc"
	"github.com/tidemark/tidemark/internal/columns"
	"github.com/tidemark/tidemark/internal/deletes"
	"github.com/tidemark/tidemark/internal/parallel"
	"github.com/tidemark/tidemark/internal/tables"
	"github.com/tidemark/tidemark/watermark"
)

// Facts are the event times of one append.
type Facts struct {
	watermark.Commit
	// Untimed is set if some of its rows may have no time.
	Untimed bool
}

// Clock reads the event times of a changelog's commits.
type Clock struct {
	Table   *tables.Table
	Binding *cdc.Binding
	// Digests asks for more than the extremes.
	Digests bool
}

// Facts describes some appends, each by the cheapest means that suffices: its
// summary, else its files' bounds, else the column.
func (c Clock) Facts(ctx context.Context, appends []*table.Snapshot) ([]Facts, error) {
	facts := make([]Facts, len(appends))
	return facts, parallel.Each(ctx, len(appends), max(runtime.GOMAXPROCS(0), 4), func(ctx context.Context, i int) (err error) {
		s := appends[i]
		rows, _ := strconv.ParseInt(tables.Summary(s, "added-records"), 10, 64)
		stats, ok := c.fromSummary(s)
		if !ok {
			stats, rows, err = c.fromFiles(ctx, s)
		}
		facts[i] = Facts{watermark.Commit{At: time.UnixMilli(s.TimestampMs), Stats: stats}, stats.Count < rows || stats.Count == 0}
		return err
	})
}

// Reads reports whether statistics of a column are of use. Those that name none are trusted.
func (c Clock) Reads(column string) bool {
	f, _ := cdc.Find(c.Table.CurrentSchema().Fields(), column)
	return column == "" || f.ID == c.Binding.Time.ID
}

func (c Clock) fromSummary(s *table.Snapshot) (watermark.Stats, bool) {
	if s.Summary == nil || !c.Reads(tables.Summary(s, watermark.ColumnKey)) {
		return watermark.Stats{}, false
	}
	stats, err := watermark.ParseStats(s.Summary.Properties)
	// Another writer may have counted the epoch zero of snapshot rows.
	return stats, err == nil && (stats.Count == 0 || stats.Min.UnixMicro() != 0 && (stats.HasDigest() || !c.Digests))
}

func (c Clock) fromFiles(ctx context.Context, s *table.Snapshot) (_ watermark.Stats, rows int64, _ error) {
	files, err := c.Table.Added(ctx, s, []int{c.Binding.Time.ID})
	if err != nil {
		return watermark.Stats{}, 0, err
	}
	return c.measure(ctx, files)
}

// Inherited returns the latest event time that is left of expired commits, or zero.
func (c Clock) Inherited(ctx context.Context) (time.Time, error) {
	lineage := c.Table.Lineage()
	if len(lineage) == 0 {
		return time.Time{}, nil
	}
	oldest := lineage[0]
	files, err := c.Table.Live(ctx, oldest, []int{c.Binding.Time.ID})
	if err != nil {
		return time.Time{}, err
	}
	stats, _, err := c.measure(ctx, slices.DeleteFunc(files, func(f *tables.File) bool { return AddsRows(oldest) && f.Snapshot == oldest.SnapshotID }))
	return stats.Max, err
}

func (c Clock) measure(ctx context.Context, files []*tables.File) (_ watermark.Stats, rows int64, err error) {
	var parts []watermark.Stats
	for _, f := range files {
		if f.Content != iceberg.EntryContentData {
			continue
		}
		stats, ok := c.fromBounds(f)
		if !ok {
			if stats, err = c.fromColumn(ctx, f); err != nil {
				return watermark.Stats{}, 0, err
			}
		}
		parts, rows = append(parts, stats), rows+f.Rows
	}
	return watermark.Combine(parts...), rows, nil
}

func (c Clock) fromBounds(f *tables.File) (stats watermark.Stats, ok bool) {
	column := c.Binding.Time
	nulls, counted := f.Nulls[column.ID]
	// Text does not sort as its times do, nor a wall clock across a change of offset.
	if c.Digests || !counted || !c.Binding.TimeIsStored() || column.Type.Type() == "string" || c.Binding.EventTime.Zone != nil {
		return stats, false
	}
	if stats.Count = f.Rows - nulls; stats.Count == 0 {
		return stats, true
	}
	for to, bound := range map[*time.Time][]byte{&stats.Min: f.Lower[column.ID], &stats.Max: f.Upper[column.ID]} {
		value, err := columns.FromSingle(column.Type, bound)
		if err != nil {
			return stats, false
		}
		micros, err := c.Binding.EventTime.Extract(value, nil)
		if err != nil || micros[0] <= 0 { // no bound, or one that may hide snapshot rows
			return stats, false
		}
		*to = time.UnixMicro(micros[0]).UTC()
	}
	return stats, true
}

func (c Clock) fromColumn(ctx context.Context, f *tables.File) (stats watermark.Stats, _ error) {
	projection, err := c.Binding.Project([]cdc.Want{{Column: *c.Binding.Time, Image: cdc.AfterOrBefore}})
	if err != nil {
		return stats, err
	}
	err = deletes.NewReader(c.Table).Scan(ctx, deletes.Data{File: f}, projection.Fields, func(_ int64, arrays []arrow.Array, _ []int32) error {
		// A time that cannot be read counts as none. The merge reports its row.
		micros, err := c.Binding.EventTime.Extract(projection.Decode(arrays, arrays[0].Len(), f.Sequence).Columns[0], nil)
		stats = watermark.Combine(stats, watermark.Measure(micros))
		return err
	})
	return stats, err
}

// Appends returns the snapshots that may bring events.
func Appends(snapshots []*table.Snapshot) (appends []*table.Snapshot) {
	for _, s := range snapshots {
		if AddsRows(s) {
			appends = append(appends, s)
		}
	}
	return appends
}

// Rewrites reports whether any of some snapshots changes rows that were there.
func Rewrites(snapshots []*table.Snapshot) bool { return slices.ContainsFunc(snapshots, changesRows) }

// Commits returns the appends among some snapshots that have timed rows.
func (c Clock) Commits(ctx context.Context, snapshots []*table.Snapshot) (commits []watermark.Commit, _ error) {
	facts, err := c.Facts(ctx, Appends(snapshots))
	for _, f := range facts {
		if f.Count > 0 {
			commits = append(commits, f.Commit)
		}
	}
	return commits, err
}

// ErrNoEventTime is for a policy that has no column to go by.
var ErrNoEventTime = errors.New("--event-time is missing: name the column with each event's time")
