package merge

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"sync"

	"github.com/tidemark/tidemark/internal/deletes"
	"github.com/tidemark/tidemark/internal/erasure"
	"github.com/tidemark/tidemark/internal/exchange"
	"github.com/tidemark/tidemark/internal/fault"
	"github.com/tidemark/tidemark/internal/parallel"
	"github.com/tidemark/tidemark/internal/state"
	"github.com/tidemark/tidemark/internal/storage"
	"github.com/tidemark/tidemark/internal/tables"
	"github.com/tidemark/tidemark/internal/tombstone"
)

// readerBytes is the share of the write buffers, idle until then, that one more reader of keys takes.
const readerBytes = 4 << 20

// outcome is what tasks report. Outcomes add up, in any order.
type outcome struct {
	Counts
	// From keys: the lowest order of any event, each source's highest
	// truncate, the buckets that the keys fall in, the keys themselves in a small run, and the rows set aside.
	LowestOrder []byte
	Truncates   map[string]truncate
	Buckets     map[bucketing]deletes.Rows
	FewKeys     [][]byte
	Bad         []badRow
	// LatestEvent is the highest event time in microseconds, or 0.
	LatestEvent int64
	// From filter, by shard.
	Filters map[int]*keyFilter
	// From resolve: the files that later stages have work for, and the final
	// hours that change.
	Kept, Touched, Asked map[int]bool
	Tombstones           int64
	Hours                map[int64]bool
	// From an erasure: the quarantined rows to drop, and how far each key had come.
	Purged     []string
	ErasedKeys []erasedKey
	// From write.
	Added, Removed, SideAdded []*tables.File
}

func newOutcome() *outcome {
	return &outcome{
		Truncates: map[string]truncate{}, Buckets: map[bucketing]deletes.Rows{}, Filters: map[int]*keyFilter{},
		Kept: map[int]bool{}, Touched: map[int]bool{}, Asked: map[int]bool{}, Hours: map[int64]bool{},
	}
}

func (o *outcome) add(more *outcome) {
	o.Counts.add(more.Counts)
	o.LatestEvent = max(o.LatestEvent, more.LatestEvent)
	if more.LowestOrder != nil {
		o.noteOrder(more.LowestOrder)
	}
	for scope, t := range more.Truncates {
		o.noteTruncate(scope, t)
	}
	for by, buckets := range more.Buckets {
		for i, word := range o.Buckets[by] {
			buckets[i] |= word
		}
		o.Buckets[by] = buckets
	}
	maps.Copy(o.Filters, more.Filters)
	maps.Copy(o.Kept, more.Kept)
	maps.Copy(o.Touched, more.Touched)
	maps.Copy(o.Asked, more.Asked)
	maps.Copy(o.Hours, more.Hours)
	o.Tombstones += more.Tombstones
	o.Bad, o.FewKeys = append(o.Bad, more.Bad...), append(o.FewKeys, more.FewKeys...)
	o.Added, o.Removed = append(o.Added, more.Added...), append(o.Removed, more.Removed...)
	o.Purged, o.ErasedKeys = append(o.Purged, more.Purged...), append(o.ErasedKeys, more.ErasedKeys...)
	o.SideAdded = append(o.SideAdded, more.SideAdded...)
}

func (o *outcome) noteOrder(order []byte) {
	if o.LowestOrder == nil || bytes.Compare(order, o.LowestOrder) < 0 {
		o.LowestOrder = append(o.LowestOrder[:0], order...)
	}
}

// worker runs the tasks of a plan.
type worker struct {
	*plan
	// known is the sum of the earlier stages' outcomes.
	known *outcome
	store exchange.Store

	base, side *tables.Table
	stored     *storedLayout
	sources    []*source
	opener     *tables.Opener
	deleted    *deletes.Reader
	erased     *erasure.Set
	erasing    *erasing

	width, bufferBytes int
	advance            func(done int64)
}

// lane does the tasks that next hands it, on one goroutine.
type lane func(ctx context.Context, next func() (int, bool), out *outcome) error

// runTasks runs tasks 0 to n-1 and adds their outcomes to what is known.
func (w *worker) runTasks(ctx context.Context, n int, do lane) error {
	return w.runWide(ctx, n, w.width, do)
}

// runWide is runTasks on so many goroutines.
func (w *worker) runWide(ctx context.Context, n, width int, do lane) error {
	var mu sync.Mutex
	sum := newOutcome()
	err := parallel.Lanes(ctx, n, width, func(ctx context.Context, next func() (int, bool)) (err error) {
		defer fault.Recover(&err)
		out := newOutcome()
		err = do(ctx, next, out)
		mu.Lock()
		defer mu.Unlock()
		sum.add(out)
		return err
	})
	w.known.add(sum)
	return err
}

// readers returns how many tasks should read keys from a table at once. On an
// object store they mostly wait, and each needs little memory.
func (w *worker) readers(t *tables.Table) int {
	if storage.IsLocal(t.Location()) {
		return w.width
	}
	return max(w.width, min(w.bufferBytes*w.width/readerBytes, parallel.Requests))
}

// bind points the worker at the run's tables.
func (r *run) bind(w *worker) error {
	w.Settings, w.base, w.sources = r.after.Settings, r.base, nil
	w.stored = newStoredLayout(r.base.CurrentSchema(), w.Settings.Layout)
	w.opener, w.deleted = r.base.Opener(nil), deletes.NewReader(r.base)
	for i, f := range r.feeds {
		s, err := newSource(f.Table, f.binding, w.Settings.Changelogs[i].Columns, w.stored, newEpochRules(w.Settings.Epochs, f.Name, f.TableUUID().String()))
		if err != nil {
			return err
		}
		w.sources = append(w.sources, s)
	}
	if r.dump != nil {
		s, err := r.dump.source(r, w.stored)
		if err != nil {
			return err
		}
		w.sources = append(w.sources, s.source)
	}
	if w.erased, w.erasing = r.erased, r.erasing; r.side != nil {
		w.side = r.side.Table
	}
	return nil
}

// The memory limit is shared out with room for the garbage collector.
func (r *run) exchangeBytes() int64 { return cmp.Or(r.tuning.exchangeBytes, r.MemoryLimit/4) }

// bufferBytes sizes row groups: larger ones only pay off in a large run.
func (r *run) bufferBytes(p *plan) int {
	wanted := min(max(p.inputBytes()/16, 16<<20), 256<<20)
	return cmp.Or(r.tuning.bufferBytes, int(min(wanted, r.MemoryLimit/int64(8*r.Workers))))
}

// work runs the stages in this process.
func (r *run) work(ctx context.Context, p *plan, store exchange.Store) (*outcome, error) {
	w := &worker{plan: p, known: newOutcome(), store: store, width: r.Workers, bufferBytes: r.bufferBytes(p)}
	if err := r.bind(w); err != nil {
		return nil, err
	}
	stage := func(phase string, total int64, do func(context.Context) error) error {
		w.advance = r.reporter(phase, total)
		return r.timed(phase, func() error { return do(ctx) })
	}
	var events int64
	for _, piece := range p.Changes {
		if piece.has(0) {
			events += piece.Rows
		}
	}
	read := w.readKeys
	if r.erasing != nil {
		read = w.readErased
	}
	if err := stage("read", events, read); err != nil {
		return nil, err
	}
	if err := r.settleTruncates(p, w.known); err != nil {
		return nil, err
	}
	if err := r.settleQuarantine(ctx, p, w.known); err != nil {
		return nil, err
	}
	if len(p.Stored)+len(p.Tombstones) > 0 {
		if err := stage("locate", w.storedRows(), func(ctx context.Context) error {
			if err := w.buildFilters(ctx); err != nil {
				return err
			}
			return w.locate(ctx)
		}); err != nil {
			return nil, err
		}
		clear(w.known.Filters)
	}
	if err := stage("resolve", int64(p.shards()), func(ctx context.Context) error {
		if err := w.resolve(ctx); err != nil {
			return err
		}
		return w.fetch(ctx)
	}); err != nil {
		return nil, err
	}
	r.settleErasure(p, w.known)
	if err := r.checkDeleteShare(p, w.known); err != nil || r.DryRun {
		return w.known, err
	}
	if err := r.timed("commit", func() error { return r.createTables(ctx, w) }); err != nil {
		return nil, err
	}
	return w.known, stage("write", w.rowsToWrite(), w.write)
}

// createTables creates the base and the side table, now that they are needed.
func (r *run) createTables(ctx context.Context, w *worker) (err error) {
	if r.draft != nil {
		if err := r.createBase(ctx); err != nil {
			return err
		}
		if r.base.Version() >= 3 != w.hasLineage() || len(r.base.CurrentSchema().Fields()) != len(w.stored.fields) {
			return ErrConflict // someone else created it, and otherwise
		}
	}
	if r.side == nil && w.known.Tombstones > 0 {
		if r.side, err = state.CreateSide(ctx, r.base, r.after.Settings.StateNamespace, "tombstones", tombstone.Fields); err != nil {
			return err
		}
	}
	return r.bind(w)
}

func (r *run) reporter(phase string, total int64) func(int64) {
	if r.Progress == nil {
		return func(int64) {}
	}
	var mu sync.Mutex
	progress := Progress{Phase: phase, Total: total}
	r.Progress(progress)
	return func(done int64) {
		mu.Lock()
		defer mu.Unlock()
		progress.Done = min(progress.Done+done, total)
		r.Progress(progress)
	}
}
