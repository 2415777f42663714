package merge

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/bits"
	"time"

	"github.com/tidemark/tidemark/internal/deletes"
	"github.com/tidemark/tidemark/internal/fault"
	"github.com/tidemark/tidemark/internal/history"
	"github.com/tidemark/tidemark/internal/quarantine"
	"github.com/tidemark/tidemark/internal/state"
	"github.com/tidemark/tidemark/internal/tables"
	"github.com/tidemark/tidemark/internal/tombstone"
	"github.com/tidemark/tidemark/watermark"
)

const (
	// A shard's hash table should fit in a core's cache.
	eventsPerShard = 16 << 10
	fewEvents      = 512
	maxShardBits   = 12
	splitBytes     = 32 << 20
)

// plan is everything that the tasks of a run must agree on. It is plain data.
type plan struct {
	Settings state.Settings
	Mode     Mode
	// Rescan is set if events that were merged before are read again. With
	// Refill, partial updates among them take values from stale ones too.
	Rescan, Refill bool
	// Truncates are those of earlier runs.
	Truncates map[string]state.Truncate
	// EraseAgain is set if a rollback has brought erased rows back.
	EraseAgain bool
	// Published is the watermark before the run in microseconds, or watermark.NoTime.
	Published int64
	// Now is when tombstones count as merged, and Retention for how long they count.
	Now       time.Time
	Retention time.Duration

	// Changes are the pieces of the changelogs, in order of arrival.
	Changes []piece
	// Stored are the base's data files. A ref to a stored row counts in this list.
	Stored []deletes.Data
	// Tombstones are in force. Fold are those of them to rewrite as one, and
	// Expired are to be dropped.
	Tombstones, Fold, Expired []*tables.File
	// Purge has Fold rewritten, less the erased keys, even without new tombstones.
	Purge     bool
	ShardBits int
	// Few is set for a run so small that files' Bloom filters can rule them out.
	Few bool
}

// span is the row groups of a file that start at offsets in [From, To).
type span struct{ From, To int64 }

func (s span) has(offset int64) bool { return s.From <= offset && offset < s.To }

// piece is part of a changelog file. An event's ref counts rows from its start.
type piece struct {
	deletes.Data
	span
	Feed int
	// Replay is set for a file that an earlier run has merged.
	Replay bool
	// Rewritten is set for a file that may not be as it was appended, and Dump for one of a dump.
	Rewritten, Dump bool
	// Retry is set for a row from the quarantine, which holds its own data.
	Retry *quarantine.Row
}

func (p *plan) inputBytes() (bytes int64) {
	for _, piece := range p.Changes {
		if piece.has(0) {
			bytes += piece.Size
		}
	}
	return bytes
}

func (p *plan) shards() int { return 1 << p.ShardBits }

func (p *plan) shard(hash uint64) int { return int(hash >> 1 >> (63 - p.ShardBits)) }

// split cuts a file at row groups into spans of about size bytes. The spans
// cover all offsets, so wrong split offsets can lose no row.
func split(f *tables.File, size int64) []span {
	spans := []span{{From: math.MinInt64}}
	start := int64(0)
	for _, offset := range f.Splits {
		if offset-start >= size {
			spans[len(spans)-1].To, start = offset, offset
			spans = append(spans, span{From: offset})
		}
	}
	spans[len(spans)-1].To = math.MaxInt64
	return spans
}

// plan pins the tables and returns the work, or nil if there is nothing to commit.
func (r *run) plan(ctx context.Context) (_ *plan, err error) {
	if err := r.pinBase(ctx); err != nil {
		return nil, err
	}
	if r.base != nil && r.base.CurrentSnapshot() != nil {
		r.result.SnapshotID = r.base.CurrentSnapshot().SnapshotID
	}
	if r.before.Settings.Paused != nil && r.action == nil && !r.DryRun {
		r.result.Status = Paused
		r.result.Watermark, r.result.Holds = r.before.Trusted(r.base, "")
		return nil, nil
	}
	if moved, err := r.decide(ctx); err != nil || !moved {
		return nil, err
	}
	p := &plan{Settings: r.after.Settings, Rescan: r.rereads, Published: watermark.NoTime, Now: time.Now(), Truncates: r.before.Truncates}
	if p.EraseAgain = r.before.LacksErasures(); !r.before.Watermark.IsZero() {
		p.Published = r.before.Watermark.Add(time.Microsecond - 1).UnixMicro()
	}
	if p.Retention = p.Settings.Retention(); r.dump != nil {
		p.Retention = max(p.Retention, r.before.Settings.Retention())
	}
	if p.Mode, err = r.mode(); err != nil {
		return nil, err
	}
	if err := r.openErasures(ctx); err != nil {
		return nil, err
	}
	steps := []func(context.Context, *plan) error{r.planRetries, r.planChanges}
	if r.erasing != nil {
		steps = []func(context.Context, *plan) error{r.planPurge, r.planErasure}
	}
	for _, step := range steps {
		if err := step(ctx, p); err != nil {
			return nil, err
		}
	}
	if len(p.Changes) == 0 && r.erasing == nil && !p.EraseAgain && len(r.endedResyncs()) == 0 {
		return p, nil
	}
	return p, r.planStored(ctx, p)
}

// decide settles all but the rows: settings, cursors, schema and watermark. It reports whether any has moved.
func (r *run) decide(ctx context.Context) (moved bool, err error) {
	if err := r.pinChangelogs(ctx); err != nil {
		return false, err
	}
	if r.base == nil {
		if err := r.draftBase(); err != nil {
			return false, err
		}
	}
	awaited := r.awaitLoad()
	declared, err := r.declare(ctx)
	if err != nil {
		return false, err
	}
	if moved, err = r.findBacklogs(ctx); err != nil {
		return false, err
	}
	ended := r.reachResyncEnds()
	if err := r.fitBase(); err != nil {
		return false, err
	}
	if err := r.gatherOffers(ctx); err != nil {
		return false, err
	}
	r.decideWatermark()
	moved = moved || awaited || declared || ended || r.retries() || r.before.LacksErasures() || r.armsGuard() ||
		!r.after.Watermark.Equal(r.before.Watermark) || !r.before.IsMirrored(r.base, r.after.Settings.WatermarkKey())
	if !moved {
		r.result.SchemaChanges = nil
	}
	return moved, nil
}

func (r *run) planChanges(ctx context.Context, p *plan) (err error) {
	var events int64
	if r.dump != nil {
		if events, err = r.planDump(ctx, p); err != nil {
			return err
		}
	}
	for i, f := range r.feeds {
		first := len(p.Changes)
		rows, err := r.addPieces(ctx, p, i, f.backlog)
		if events += rows; err != nil {
			return err
		}
		for j := first; j < len(p.Changes); j++ {
			if err := r.checkPlaceable(f, &p.Changes[j]); err != nil {
				return err
			}
		}
	}
	p.Few, p.ShardBits = events <= fewEvents, r.shardBits(events)
	return nil
}

func (r *run) shardBits(events int64) int {
	return min(bits.Len64(uint64(events/cmp.Or(r.tuning.eventsPerShard, eventsPerShard))), maxShardBits)
}

// addPieces adds a stretch of a changelog, and returns its rows.
func (r *run) addPieces(ctx context.Context, p *plan, feed int, backlog *history.Backlog) (rows int64, _ error) {
	files, err := backlog.Files(ctx, nil)
	if err != nil {
		return 0, err
	}
	f := r.feeds[feed]
	known := r.before.Source(f.Name)
	for _, file := range files {
		replay := p.Rescan && known != nil && known.Cursor.UUID == backlog.Next.UUID && file.Sequence <= known.Cursor.Sequence
		rewritten := backlog.Whole != nil && !history.Appended(f.Table, file.File)
		for _, s := range split(file.File, cmp.Or(r.tuning.splitBytes, splitBytes)) {
			p.Changes = append(p.Changes, piece{Data: file, span: s, Feed: feed, Replay: replay, Rewritten: rewritten})
		}
		rows += file.Rows
	}
	if len(p.Changes) > maxFiles {
		return 0, fault.Configf("the backlog has more than %d files; take it in parts with --max-snapshots", maxFiles)
	}
	return rows, nil
}

func (r *run) planStored(ctx context.Context, p *plan) error {
	files, err := r.base.Live(ctx, r.base.CurrentSnapshot(), p.Settings.Layout.IDs())
	if err != nil {
		return err
	}
	if p.Stored = deletes.Attach(files); len(p.Stored) > maxFiles {
		return fault.Attentionf("table %s has more than %d data files; compact it", r.Base, maxFiles)
	}
	if r.before.Tombstones == nil {
		return nil
	}
	if r.side, err = r.before.Tombstones.Open(ctx, r.catalog, r.Base); r.Rescan && errors.Is(err, fault.ErrAttention) {
		r.Logger.Warn("the tombstones are gone: rebuilding them from the changelog", "base", r.Base)
		r.after.Tombstones = nil
		return nil
	} else if err != nil {
		return err
	}
	if files, err = r.side.Live(ctx, r.side.Snapshot, tombstone.BoundsFor); err != nil {
		return err
	}
	p.Tombstones, p.Expired = tombstone.Split(files, p.Now.Add(-p.Retention))
	if p.Fold = tombstone.ToFold(p.Tombstones); r.erasing != nil || p.EraseAgain {
		p.Fold, p.Purge = p.Tombstones, true
	}
	return nil
}
