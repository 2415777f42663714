package merge

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/tidemark/tidemark/internal/columns"
	"github.com/tidemark/tidemark/internal/deletes"
	"github.com/tidemark/tidemark/internal/exchange"
	"github.com/tidemark/tidemark/internal/parquetio"
	"github.com/tidemark/tidemark/internal/tables"
	"github.com/tidemark/tidemark/internal/tombstone"
	"github.com/tidemark/tidemark/internal/tuple"
	"github.com/tidemark/tidemark/watermark"
)

const (
	noTime  = watermark.NoTime
	noRowID = -1
	// probeRows keeps a batch of keys and hashes in a core's cache.
	probeRows = 8 << 10
)

// search is part of a data or tombstone file to look for changed keys in.
type search struct {
	deletes.Data
	span
	// stored is the file's place in the plan, or -1 for tombstones.
	stored int
}

func (w *worker) hasLineage() bool { return w.base.Version() >= 3 }

func (w *worker) storedRows() (rows int64) {
	for _, f := range w.Stored {
		rows += f.Rows
	}
	for _, f := range w.Tombstones {
		rows += f.Rows
	}
	return rows
}

// locate sends the stored rows and tombstones that may share a key with an
// event to that key's shard. A sweep sends the rows to remove too.
func (w *worker) locate(ctx context.Context) error {
	filters, err := w.loadFilters()
	if err != nil {
		return err
	}
	rows, tombstones := &pruner{filters: filters, key: w.stored.key, few: w.known.FewKeys}, &pruner{filters: filters, key: tombstone.Fields[:1]}
	searches := w.searches(rows, tombstones)
	return w.runWide(ctx, len(searches), w.readers(w.base), func(ctx context.Context, next func() (int, bool), _ *outcome) error {
		l := &locator{worker: w, found: exchange.NewWriter(w.store, storedStream, w.shards()), order: make([]byte, epochBytes)}
		for task, ok := next(); ok; task, ok = next() {
			if l.search, l.pruner = searches[task], rows; l.search.stored < 0 {
				l.pruner = tombstones
			}
			if err := l.run(ctx); err != nil {
				return err
			}
		}
		return exchange.Flush(l.found)
	})
}

func (w *worker) searches(rows, tombstones *pruner) (searches []search) {
	specs := map[int]iceberg.PartitionSpec{}
	for _, spec := range w.base.PartitionSpecs() {
		specs[spec.ID()] = spec
	}
	add := func(data deletes.Data, stored int, mayMatch bool) {
		if !mayMatch {
			w.advance(data.Rows)
			return
		}
		for _, s := range split(data.File, 4*splitBytes) {
			searches = append(searches, search{data, s, stored})
		}
	}
	for i, data := range w.Stored {
		add(data, i, w.sweeps() || w.mayHold(data.File, rows, specs))
	}
	for _, f := range w.Tombstones {
		add(deletes.Data{File: f}, -1, tombstones.mayMatchFile(f, nil))
	}
	if w.share == nil {
		return searches
	}
	var own []search
	for i, slot := range deal(len(searches), w.Slots, func(i int) int64 { return searches[i].of(searches[i].Size) }) {
		if w.share.hasSlot(slot) {
			own = append(own, searches[i])
		}
	}
	return own
}

// locator runs searches, one at a time.
type locator struct {
	*worker
	found  *exchange.Writer
	search search
	pruner *pruner

	// details are the fields read for the rows that pass: so many of the order,
	// then those at the places that are not -1.
	details                            []iceberg.NestedField
	orderFields                        int
	epochAt, timeAt, sourceAt, rowIDAt int
	sweeping                           bool
	deletedRows                        func() (deletes.Rows, error)

	hashes     [probeRows]uint64
	hits       []columns.Ref
	key, order []byte
}

func (l *locator) run(ctx context.Context) error {
	opener := l.opener
	if l.search.stored < 0 {
		opener = l.side.Opener(nil)
	}
	file, err := opener.Open(l.search.File)
	if err != nil {
		return err
	}
	defer file.Close()
	l.chooseDetails(l.search.File)
	l.deletedRows = sync.OnceValues(func() (deletes.Rows, error) { return l.deleted.Deleted(ctx, l.search.Data) })
	for index, group := range file.Groups {
		if !l.search.has(group.Offset) {
			continue
		}
		ranges := []parquetio.Range{{To: group.Rows}}
		if !l.sweeping {
			if ranges, err = l.pruner.ranges(file, index); err != nil {
				return err
			}
		}
		if len(ranges) > 0 {
			if err := l.searchGroup(ctx, file, index, ranges); err != nil {
				return err
			}
		}
		l.advance(group.Rows)
	}
	return nil
}

func (l *locator) chooseDetails(f *tables.File) {
	l.details, l.orderFields, l.sweeping = nil, 0, false
	if l.search.stored < 0 {
		l.details = tombstone.Fields[1:]
		return
	}
	l.sweeping = l.sweeps()
	ordered := l.sweeping || !l.isOutranked(f)
	if ordered {
		l.details, l.orderFields = slices.Clone(l.stored.order), len(l.stored.order)
	}
	add := func(field *iceberg.NestedField, needed bool) int {
		if field == nil || !needed {
			return -1
		}
		l.details = append(l.details, *field)
		return len(l.details) - 1
	}
	l.epochAt = add(l.stored.epoch, ordered)
	l.timeAt = add(l.stored.time, ordered && (l.restartGap() > 0 || l.EraseAgain) || l.mayBeFinal(f))
	l.sourceAt = add(l.stored.source, l.sweeping)
	l.rowIDAt = add(new(iceberg.RowID()), l.hasLineage())
}

func (l *locator) searchGroup(ctx context.Context, file *parquetio.File, index int, ranges []parquetio.Range) error {
	keys, err := file.Reader(index, l.pruner.key)
	if err != nil {
		return err
	}
	defer keys.Close()
	details, err := file.Reader(index, l.details)
	if err != nil {
		return err
	}
	defer details.Close()
	keys.Reuse, details.Reuse = true, true
	keys.Serial, details.Serial = true, true
	var at int64
	for _, r := range ranges {
		keys.Skip(r.From - at)
		details.Skip(r.From - at)
		for at = r.From; at < r.To; {
			n := int(min(r.To-at, probeRows))
			if err := l.searchBatch(ctx, keys, details, file.Groups[index].FirstRow+at, n); err != nil {
				return err
			}
			at += int64(n)
		}
	}
	return l.found.Err()
}

func (l *locator) searchBatch(ctx context.Context, keys, details *parquetio.Reader, first int64, n int) error {
	arrays, err := keys.Read(ctx, n)
	if err != nil {
		return err
	}
	key := tuple.Key(arrays)
	key.Hashes(l.hashes[:n])
	if l.probe(n); len(l.hits) > 0 {
		deleted, err := l.deletedRows()
		if err != nil {
			return err
		}
		if deleted != nil || key.HasNulls() {
			l.hits = slices.DeleteFunc(l.hits, func(hit columns.Ref) bool {
				return deleted.Has(first+int64(hit.Row)) || key.FirstNull(int(hit.Row)) >= 0 && !l.sweeping
			})
		}
	}
	if len(l.hits) == 0 {
		details.Skip(int64(n))
		return nil
	}
	if arrays, err = details.Read(ctx, n); err != nil {
		return err
	}
	if l.search.stored < 0 {
		l.emitTombstones(key, arrays)
		return nil
	}
	return l.emitRows(key, arrays, first)
}

// probe lists the rows whose hashes pass the filters, or all in a sweep.
func (l *locator) probe(n int) {
	if l.sweeping {
		l.hits = columns.AllRows(n)
		return
	}
	hits, count := slices.Grow(l.hits[:0], n)[:n], 0
	filters, shift := l.pruner.filters, 63-l.ShardBits
	for row, hash := range l.hashes[:n] {
		hits[count].Row = int32(row)
		// Counting without a branch lets the filters' cache misses overlap.
		missing := filters[hash>>1>>shift].missing(hash)
		count += int(1 - (missing|-missing)>>63)
	}
	l.hits = hits[:count]
}

func (l *locator) emitTombstones(key *tuple.Encoder, details []arrow.Array) {
	orders, mergedAt, times := columns.View(details[0]), columns.View(details[1]), columns.View(details[2])
	expiry := l.Now.Add(-l.Retention).UnixMicro()
	for _, hit := range l.hits {
		if row := int(hit.Row); mergedAt.Int(row) >= expiry {
			l.key = key.Append(l.key[:0], row)
			putRecord(l.found, l.shard(l.hashes[row]), storedTombstone, 0, tombstone.EventTime(&times, row), l.key, orders.Bytes(row), nil)
		}
	}
}

func (l *locator) emitRows(key *tuple.Encoder, details []arrow.Array, first int64) (err error) {
	order := tuple.Order(details[:l.orderFields], l.stored.parsers[:l.orderFields])
	var times []int64
	if l.timeAt >= 0 {
		if times, err = l.stored.eventTime.Extract(columns.Take(details[l.timeAt], l.hits), nil); err != nil {
			return err
		}
	}
	var rowIDs, epochs columns.Flat
	var extra []byte
	if l.rowIDAt >= 0 {
		rowIDs, extra = columns.View(details[l.rowIDAt]), make([]byte, 8)
	}
	if l.epochAt >= 0 {
		epochs = columns.View(details[l.epochAt])
	}
	sources := sourceValues{name: l.sources[0].Name}
	if l.sourceAt >= 0 {
		sources = sourcesIn(details[l.sourceAt])
	}
	for i, hit := range l.hits {
		row, time := int(hit.Row), timeAt(times, i)
		hash, position := l.hashes[row], first+int64(row)
		l.key, l.order = key.Append(l.key[:0], row), order.Append(l.order[:epochBytes], row)
		if l.order[0], l.order[1] = 0, 0; l.epochAt >= 0 && !epochs.Null(row) {
			binary.BigEndian.PutUint16(l.order, uint16(epochs.Int(row)))
		}
		var flag kind
		if l.sweeping {
			if flag, err = l.sweep(sources.at(row), time); err != nil {
				return err
			}
			if isNull := key.FirstNull(row) >= 0; flag == 0 && (isNull || l.pruner.filters[l.shard(hash)].missing(hash) != 0) {
				continue
			} else if isNull {
				flag = swept
			}
		}
		if l.rowIDAt >= 0 {
			binary.LittleEndian.PutUint64(extra, uint64(rowID(&rowIDs, row, l.search.File, position)))
		}
		// No event has a longer key or order, so cutting them changes no comparison that counts.
		putRecord(l.found, l.shard(hash), storedRow|flag, newRef(l.search.stored, position), time,
			l.key[:min(len(l.key), maxField)], l.order[:min(len(l.order), maxField)], extra)
	}
	return nil
}

// rowID returns a row's lineage: stored with it, or inherited from its file.
func rowID(stored *columns.Flat, row int, f *tables.File, position int64) int64 {
	switch {
	case !stored.Null(row):
		return stored.Int(row)
	case f.FirstRowID != nil:
		return *f.FirstRowID + position
	}
	return noRowID
}
