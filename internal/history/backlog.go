// Package history works out, from a changelog's snapshots, what a reader has
// not read yet, and refuses to go on where it cannot prove that nothing is
// missing.
package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/tidemark/tidemark/internal/deletes"
	"github.com/tidemark/tidemark/internal/fault"
	"github.com/tidemark/tidemark/internal/parallel"
	"github.com/tidemark/tidemark/internal/tables"
	"github.com/tidemark/tidemark/internal/tuple"
)

// Cursor is a place in a changelog: everything through it has been read.
type Cursor struct {
	UUID string `json:"uuid"`
	// Snapshot is 0 for a changelog that had none.
	Snapshot int64 `json:"snapshot,string"`
	Sequence int64 `json:"sequence"`
	// Witness is the last snapshot through the cursor that added files. Where
	// parent links are gone, its files show that the lineage is the same.
	Witness int64 `json:"witness,string,omitempty"`
}

// Limits narrow what is read.
type Limits struct {
	// Rescan reads a snapshot whole, whatever the cursor.
	Rescan bool
	// MaxSnapshots bounds the appends to read. 0 is no bound.
	MaxSnapshots int
	// To, if set, is the last snapshot to read.
	To int64
	// Accept lists snapshots that change rows, to be stepped over.
	Accept []int64
}

// Backlog is the next stretch of a changelog to read.
type Backlog struct {
	// Whole is a snapshot to read whole, if any, and Appends follow it.
	Whole   *table.Snapshot
	Appends []*table.Snapshot
	// Left are the snapshots that remain afterwards.
	Left []*table.Snapshot
	// Stepped has the ids of the accepted snapshots in the stretch.
	Stepped []string
	// Next is the cursor after the stretch.
	Next  Cursor
	table *tables.Table
}

const rescanRemedy = "check what was lost or changed, then pass --rescan to read the current snapshot whole"

// Pending finds what follows a cursor, which is nil for a first read. It reads
// no file unless parent links are missing.
func Pending(ctx context.Context, t *tables.Table, cursor *Cursor, limits Limits) (*Backlog, error) {
	b := &Backlog{table: t, Next: Cursor{UUID: t.TableUUID().String()}}
	lineage := t.Lineage()
	if cursor != nil && !limits.Rescan && cursor.UUID != b.Next.UUID {
		return nil, fault.Attentionf("changelog %s is a different table now (its UUID was %s and is %s); %s",
			t.Name, cursor.UUID, b.Next.UUID, rescanRemedy)
	}
	var steps, beyond []*table.Snapshot
	if limits.To != 0 {
		end := index(lineage, limits.To)
		if cursor != nil && cursor.Snapshot == limits.To && !limits.Rescan {
			var err error
			b.Next = *cursor
			b.Left, err = after(ctx, t, lineage, *cursor)
			return b, err
		} else if end < 0 || cursor != nil && index(lineage, cursor.Snapshot) > end {
			return nil, fault.Configf("--to-snapshot %d of %s has expired, or is behind what is merged already; tidemark rewind takes a base back", limits.To, t.Name)
		}
		lineage, beyond = lineage[:end+1], lineage[end+1:]
	}
	budget := cmp.Or(limits.MaxSnapshots, len(lineage))
	switch {
	case cursor != nil && cursor.Snapshot != 0 && !limits.Rescan:
		var err error
		if steps, err = after(ctx, t, lineage, *cursor); err != nil {
			return nil, err
		}
		b.Next = *cursor
	case len(lineage) == 0:
		return b, nil
	default:
		end := len(lineage) - 1
		if !limits.Rescan {
			end = firstStop(lineage, budget)
		}
		for _, s := range lineage[:end+1] {
			b.advance(s)
		}
		b.Whole, steps, budget = lineage[end], lineage[end+1:], 0
	}
	for i, s := range steps {
		if AddsRows(s) {
			if budget--; budget < 0 {
				b.Left = steps[i:]
				break
			}
		}
		check := checkAppendOnly
		if slices.Contains(limits.Accept, s.SnapshotID) && changesRows(s) && !AddsRows(s) {
			check, b.Stepped = checkCleanUp, append(b.Stepped, strconv.FormatInt(s.SnapshotID, 10))
		}
		if err := check(t, s); err != nil {
			return nil, err
		}
		if b.advance(s); AddsRows(s) {
			b.Appends = append(b.Appends, s)
		}
	}
	b.Left = slices.Concat(b.Left, beyond)
	return b, nil
}

// firstStop picks the snapshot that a first read takes whole: the one with the
// last append that the budget allows, but none before a rewrite of rows.
func firstStop(lineage []*table.Snapshot, budget int) (end int) {
	for i, s := range lineage {
		if AddsRows(s) {
			budget--
		}
		if budget >= 0 || changesRows(s) {
			end = i
		}
	}
	return end
}

func (b *Backlog) advance(s *table.Snapshot) {
	b.Next.Snapshot, b.Next.Sequence = s.SnapshotID, s.SequenceNumber
	if count(s, "added-data-files") {
		b.Next.Witness = s.SnapshotID
	}
}

func operation(s *table.Snapshot) table.Operation {
	if s.Summary == nil {
		return table.OpAppend
	}
	return s.Summary.Operation
}

func count(s *table.Snapshot, key string) bool {
	return !slices.Contains([]string{"", "0"}, tables.Summary(s, key))
}

// AddsRows reports whether a snapshot may bring new events. An append is
// empty only if its summary keeps totals and counts no new file.
func AddsRows(s *table.Snapshot) bool {
	return operation(s) == table.OpAppend && (count(s, "added-data-files") || tables.Summary(s, "total-data-files") == "")
}

func changesRows(s *table.Snapshot) bool {
	return operation(s) == table.OpOverwrite || operation(s) != table.OpReplace && count(s, "added-delete-files") ||
		operation(s) == table.OpDelete && count(s, "added-data-files")
}

func checkAppendOnly(t *tables.Table, s *table.Snapshot) error {
	switch {
	case operation(s) == table.OpOverwrite:
		return fault.Attentionf("changelog %s: snapshot %d is an overwrite, and a changelog must be append-only; %s", t.Name, s.SnapshotID, cleanUpRemedy(s))
	case changesRows(s):
		return rowLevelDelete(t, s)
	}
	return nil
}

func rowLevelDelete(t *tables.Table, s *table.Snapshot) error {
	return fault.Attentionf("changelog %s: snapshot %d deletes single rows, and a changelog must be append-only; %s", t.Name, s.SnapshotID, cleanUpRemedy(s))
}

func cleanUpRemedy(s *table.Snapshot) string {
	if AddsRows(s) {
		return rescanRemedy
	}
	return fmt.Sprintf("if it is a clean-up that brings no new event, pass --accept-snapshot %d; else %s", s.SnapshotID, rescanRemedy)
}

// after returns the snapshots of the lineage that follow the cursor.
func after(ctx context.Context, t *tables.Table, lineage []*table.Snapshot, cursor Cursor) ([]*table.Snapshot, error) {
	if i := index(lineage, cursor.Snapshot); i >= 0 {
		return lineage[i+1:], nil
	}
	rolledBack := fault.Attentionf("changelog %s: snapshot %d, the last one merged, is no longer an ancestor of its head: it was rolled back, "+
		"and the base may hold events that are gone; %s", t.Name, cursor.Snapshot, rescanRemedy)
	if len(lineage) == 0 {
		return nil, rolledBack
	}
	switch oldest := lineage[0]; {
	case oldest.ParentSnapshotID != nil && *oldest.ParentSnapshotID == cursor.Snapshot:
		return lineage, nil
	case oldest.SequenceNumber > 0 && oldest.SequenceNumber <= cursor.Sequence:
		return nil, rolledBack
	case oldest.ParentSnapshotID == nil && oldest.SequenceNumber == cursor.Sequence+1 && t.Version() > 1:
		if same, err := lists(ctx, t, oldest, cursor.Witness); same || err != nil {
			return lineage, err
		}
	}
	return nil, fault.Attentionf("changelog %s: there is a gap in its history between snapshot %d, the last one merged, and snapshot %d, "+
		"because snapshots expired or were rolled back; %s, and keep snapshots for longer", t.Name, cursor.Snapshot, lineage[0].SnapshotID, rescanRemedy)
}

// lists reports whether a snapshot still lists what another added.
func lists(ctx context.Context, t *tables.Table, s *table.Snapshot, witness int64) (bool, error) {
	manifests, err := t.Manifests(s)
	if err != nil || witness == 0 {
		return false, err
	}
	if slices.ContainsFunc(manifests, func(m iceberg.ManifestFile) bool { return m.SnapshotID() == witness }) {
		return true, nil
	}
	files, err := t.Files(ctx, manifests, nil)
	return slices.ContainsFunc(files, func(f *tables.File) bool { return f.Snapshot == witness }), err
}

// Files lists the stretch's data files in order of arrival: by sequence
// number, then by name.
func (b *Backlog) Files(ctx context.Context, metricsFor []int) ([]deletes.Data, error) {
	t := b.table
	lists := make([][]*tables.File, len(b.Appends)+1)
	var latest []iceberg.ManifestFile
	if len(b.Appends) > 1 {
		var err error
		if latest, err = t.Manifests(b.Appends[len(b.Appends)-1]); err != nil {
			return nil, err
		}
	}
	err := parallel.Each(ctx, len(lists), parallel.Requests, func(ctx context.Context, i int) (err error) {
		if i == len(b.Appends) {
			lists[i], err = t.Live(ctx, b.Whole, metricsFor)
			return err
		}
		if lists[i], err = t.AddedAmong(ctx, b.Appends[i], latest, metricsFor); err != nil {
			return fmt.Errorf("changelog snapshot %d: %w", b.Appends[i].SnapshotID, err)
		}
		if slices.ContainsFunc(lists[i], func(f *tables.File) bool { return f.Content != iceberg.EntryContentData }) {
			return rowLevelDelete(t, b.Appends[i])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	files := deletes.Attach(slices.Concat(lists...))
	// Format version 1 has no sequence numbers, so there the lineage gives the order.
	place := map[int64]int{}
	for i, s := range t.Lineage() {
		if s.SequenceNumber == 0 {
			place[s.SnapshotID] = i + 1
		}
	}
	slices.SortFunc(files, func(a, b deletes.Data) int {
		if c := cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(place[a.Snapshot], place[b.Snapshot])); c != 0 {
			return c
		}
		return cmp.Or(tuple.CompareNatural(a.Path, b.Path), cmp.Compare(a.Path, b.Path))
	})
	return files, nil
}
