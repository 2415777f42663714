package history

import (
	"slices"
	"strconv"

	"github.com/apache/iceberg-go/table"

	"github.com/tidemark/tidemark/internal/fault"
	"github.com/tidemark/tidemark/internal/tables"
)

func index(lineage []*table.Snapshot, id int64) int {
	return slices.IndexFunc(lineage, func(s *table.Snapshot) bool { return s.SnapshotID == id })
}

// At returns the cursor through a snapshot of a changelog's lineage, or
// through the expired parent of its oldest.
func At(t *tables.Table, snapshot int64) (_ Cursor, found bool) {
	b, lineage := &Backlog{Next: Cursor{UUID: t.TableUUID().String()}}, t.Lineage()
	if len(lineage) > 0 && lineage[0].ParentSnapshotID != nil && *lineage[0].ParentSnapshotID == snapshot {
		b.Next.Snapshot, b.Next.Sequence = snapshot, max(lineage[0].SequenceNumber-1, 0)
		return b.Next, true
	}
	for _, s := range lineage[:index(lineage, snapshot)+1] {
		b.advance(s)
	}
	return b.Next, b.Next.Snapshot != 0
}

// Stay returns a backlog that reads nothing new.
func Stay(t *tables.Table, cursor Cursor) *Backlog { return &Backlog{table: t, Next: cursor} }

// Reread widens the stretch to all that arrived after a sequence number. Where
// the snapshots for that are gone, or for 0, it takes the last one whole.
func (b *Backlog) Reread(after int64) error {
	if b.Whole != nil || b.Next.Snapshot == 0 {
		return nil
	}
	lineage := b.table.Lineage()
	lineage = lineage[:index(lineage, b.Next.Snapshot)+1]
	if len(lineage) == 0 {
		return fault.Attentionf("changelog %s no longer has snapshot %d, the last one merged, whose events must be read again; run a merge first",
			b.table.Name, b.Next.Snapshot)
	}
	steps := slices.DeleteFunc(slices.Clone(lineage), func(s *table.Snapshot) bool { return s.SequenceNumber <= after })
	if b.Appends = Appends(steps); after == 0 || lineage[0].SequenceNumber > after+1 || Rewrites(steps) {
		b.Whole, b.Appends = lineage[len(lineage)-1], nil
	}
	return nil
}

// IsComplete reports whether a changelog provably holds every row that it ever got.
func IsComplete(t *tables.Table) bool {
	lineage := t.Lineage()
	return len(lineage) == 0 || lineage[0].ParentSnapshotID == nil && lineage[0].SequenceNumber <= 1 &&
		!slices.ContainsFunc(lineage, func(s *table.Snapshot) bool { return changesRows(s) || operation(s) == table.OpDelete })
}

// Appended reports whether a file is known to be as an append added it, so
// that its sequence number tells when its rows arrived, and their order is that of arrival.
func Appended(t *tables.Table, f *tables.File) bool {
	s := t.SnapshotByID(f.Snapshot)
	return s != nil && operation(s) == table.OpAppend
}

// checkCleanUp refuses to step over a snapshot that must hold new events.
func checkCleanUp(t *tables.Table, s *table.Snapshot) error {
	added, _ := strconv.ParseInt(tables.Summary(s, "added-records"), 10, 64)
	var removed int64
	for _, key := range []string{"deleted-records", "added-position-deletes", "added-equality-deletes"} {
		n, _ := strconv.ParseInt(tables.Summary(s, key), 10, 64)
		removed += n
	}
	if added > removed {
		return fault.Attentionf("changelog %s: snapshot %d adds %d rows and removes %d, so it is no clean-up and may hold new events; %s",
			t.Name, s.SnapshotID, added, removed, rescanRemedy)
	}
	return nil
}
