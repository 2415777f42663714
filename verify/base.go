package verify

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/apache/iceberg-go"

	"github.com/tidemark/tidemark/internal/deletes"
	"github.com/tidemark/tidemark/internal/fault"
	"github.com/tidemark/tidemark/internal/quarantine"
	"github.com/tidemark/tidemark/internal/state"
	"github.com/tidemark/tidemark/internal/tables"
)

// inputs are the files that a check of the rows reads.
type inputs struct {
	readers []reader
	records int64
}

func (in *inputs) add(files []deletes.Data, readers []reader) {
	in.readers, in.records = append(in.readers, readers...), in.records+countRows(files)
}

// checkBase checks a base's state, its files, and its rows against the replay.
func (c *check) checkBase(ctx context.Context) (err error) {
	// The base comes first, so that its cursors are never ahead of the changelogs.
	if c.base, c.stored, err = state.Load(ctx, c.catalog, c.Base); err != nil {
		return err
	}
	c.checkMirror()
	c.checkPublishing()
	var in inputs
	var rows atomic.Int64
	l, err := c.baseLayout()
	if err != nil {
		return err
	}
	files, err := c.baseFiles(ctx)
	if err != nil {
		return err
	}
	in.add(files, l.readers(c.base, files, record{kind: baseRow}, &rows))
	p, err := c.planReplay(ctx, l, &in)
	if err != nil {
		return err
	}
	s := newShards(c.Options, in.records)
	defer s.store.Close()
	if err := s.fill(ctx, in.readers); err != nil {
		return err
	}
	if c.report.Rows, c.report.BytesSpilled = rows.Load(), s.store.Spilled(); p != nil {
		c.weighHistory(p)
	}
	return s.eachKey(ctx, func(d *dossier) {
		var code Code
		var different []int
		switch {
		case d.key[0] == keyWithNull && c.stored.Past.Adopted != 0:
			code = Adopted
		case d.rows > 1:
			code = DuplicateKey
		case d.key[0] == keyWithNull:
			code = ExtraRow
		case p != nil:
			code, different = p.judge(d)
		}
		if code != "" {
			c.addKey(code, l.describe(d, different))
		}
	})
}

func (c *check) baseFiles(ctx context.Context) ([]deletes.Data, error) {
	head := c.base.CurrentSnapshot()
	if head != nil {
		c.report.SnapshotID = head.SnapshotID
	}
	files, err := c.liveFiles(ctx, c.base, head)
	c.report.Files = int64(len(files))
	return deletes.Attach(files), err
}

func (c *check) baseLayout() (_ *layout, err error) {
	schema, stored := c.base.CurrentSchema(), c.stored.Settings.Layout
	find := func(ids []int) (fields []iceberg.NestedField) {
		for _, id := range ids {
			f, ok := schema.FindFieldByID(id)
			if !ok && id != 0 {
				err = fault.Attentionf("a column that holds each row's key or order was dropped from %s; restore its earlier schema", c.Base)
			} else if !ok {
				f.Type = iceberg.UnknownType{}
			}
			fields = append(fields, f)
		}
		return fields
	}
	l := &layout{key: find(stored.Key), order: find(stored.Order), columns: schema.Fields(), parsers: stored.Parsers}
	return l, err
}

// planReplay adds what the replay reads. It returns nil where there can be none.
func (c *check) planReplay(ctx context.Context, l *layout, in *inputs) (*replay, error) {
	if c.stored.Unproven {
		c.unchecked(RolledBack, "nothing links the current snapshot to a merge, so only files and unique keys were checked; the next merge rescans")
		return nil, nil
	}
	p := &replay{past: c.stored.Past, retried: c.stored.Quarantine != nil}
	placed := true
	for _, source := range c.stored.Sources {
		log, err := tables.Load(ctx, c.catalog, source.Table)
		if err != nil {
			return nil, err
		}
		f := &feed{Source: source, log: log, layout: l}
		if p.feeds = append(p.feeds, f); !c.checkCursor(f) {
			placed = false
		} else if known := c.stored.Settings.Changelog(f.Table); known == nil || known.UUID != f.Cursor.UUID {
			return nil, fault.Attentionf("table %s does not remember how the columns of %s reach it", c.Base, f.Table)
		} else if err := c.bindFeed(f); err != nil {
			return nil, err
		}
	}
	if !placed {
		c.unchecked(RowsUnread, "the rows were not compared, since there is no cursor to replay to")
		return nil, nil
	}
	p.soft = p.feeds[0].binding.SoftDelete()
	c.noteUnfed(p, l)
	if err := c.planAdopted(ctx, p, l, in); err != nil {
		return nil, err
	}
	for _, f := range p.feeds {
		if err := asRetryable(c.planEvents(ctx, p, f, in)); err != nil {
			return nil, err
		}
	}
	if err := c.planTombstones(ctx, in); err != nil {
		return nil, err
	}
	return p, c.planQuarantine(ctx, p, in)
}

func (c *check) planEvents(ctx context.Context, p *replay, f *feed, in *inputs) error {
	files, err := f.mergedFiles(ctx)
	if err != nil {
		return err
	}
	for i, file := range files {
		read := f.fileReader(file, len(p.origins)+i)
		in.add(files[i:i+1], []reader{func(ctx context.Context, send func(*record)) error { return asRetryable(read(ctx, send)) }})
	}
	p.origins = append(p.origins, c.originsOf(f, files)...)
	c.checkPromise(f)
	return c.checkBacklog(ctx, f)
}

func (c *check) noteUnfed(p *replay, l *layout) {
	var names []string
	for column, field := range l.columns {
		if !slices.ContainsFunc(p.feeds, func(f *feed) bool { return f.reads[column].ID != 0 }) {
			names = append(names, field.Name)
		}
	}
	if len(names) > 0 {
		c.unchecked(ColumnUnchecked, "no changelog supplies these columns: %s", strings.Join(names, ", "))
	}
}

// planAdopted replays the rows that the table had when it was adopted, as the earliest events.
func (c *check) planAdopted(ctx context.Context, p *replay, l *layout, in *inputs) error {
	if p.past.Adopted == 0 {
		return nil
	}
	s := c.base.SnapshotByID(p.past.Adopted)
	if s == nil {
		p.strangers = Adopted
		c.unchecked(Adopted, "snapshot %d, in which the table was adopted, has expired", p.past.Adopted)
		return nil
	}
	live, err := c.liveFiles(ctx, c.base, s)
	files := deletes.Attach(live)
	in.add(files, l.readers(c.base, files, record{kind: upsert, origin: uint32(len(p.origins))}, new(atomic.Int64)))
	p.origins = append(p.origins, origin{feed: p.feeds[0], adopted: true})
	return err
}

func (c *check) openSide(ctx context.Context, ref *state.SideTable) (*tables.Table, []deletes.Data, error) {
	side, err := ref.Open(ctx, c.catalog, c.Base)
	if err != nil {
		return nil, nil, err
	}
	files, err := c.liveFiles(ctx, side.Table, side.Snapshot)
	return side.Table, deletes.Attach(files), err
}

func (c *check) planTombstones(ctx context.Context, in *inputs) error {
	if c.stored.Tombstones == nil {
		return nil
	}
	side, files, err := c.openSide(ctx, c.stored.Tombstones)
	switch {
	case errors.Is(err, fault.ErrAttention):
		c.problem(LostTombstone, "%v", err)
	case err != nil:
		return err
	default:
		in.add(files, tombstoneReaders(side, files))
	}
	return nil
}

func (c *check) planQuarantine(ctx context.Context, p *replay, in *inputs) error {
	summary := c.stored.Quarantine
	if summary == nil {
		return nil
	}
	if _, _, err := c.openSide(ctx, &summary.SideTable); err != nil {
		return err
	}
	store, err := quarantine.Open(ctx, c.base, summary)
	if err != nil {
		return err
	}
	if found := quarantine.Describe(store.Rows); found.Rows != summary.Rows || found.Untimed != summary.Untimed || !found.Earliest.Equal(summary.Earliest) {
		c.problem(WrongState, "the state does not describe the %d rows that wait in %s", found.Rows, summary.Table)
	}
	for i, row := range store.Rows {
		for _, f := range p.feeds {
			if f.Table == row.Changelog {
				in.readers = append(in.readers, f.quarantineReader(&store.Rows[i]))
			}
		}
	}
	return nil
}

// weighHistory compares what was read with what the state says was merged.
func (c *check) weighHistory(p *replay) {
	if p.past.Reshaped || p.past.IsReshaped(&c.stored.Settings) {
		p.gone = OptionsChanged // an event that counted then may not now
	}
	for _, f := range p.feeds {
		c.report.Events += f.events.Load()
		if bad := f.bad.Load(); bad > 0 && c.stored.Quarantine == nil && p.gone != OptionsChanged {
			c.problem(WrongState, "%s has bad rows through the cursor (%d), and the base has no quarantine", f.Table, bad)
		}
	}
	for _, f := range p.feeds {
		switch found := f.messages.Load(); {
		case found >= f.Records:
		case f.keptEverything() && !p.past.Rescanned:
			c.problem(WrongCursor, "the base has merged %d messages of %s, which has only %d through the cursor", f.Records, f.Table, found)
		default:
			p.gone = HistoryGone
			c.unchecked(HistoryGone, "%s still holds %d of the %d messages that were merged", f.Table, found, f.Records)
		}
	}
	p.strangers = cmp.Or(p.gone, p.strangers)
	for _, f := range p.feeds {
		var found []byte
		if f.truncate != nil {
			found = f.truncate.order
		}
		order := bytes.Compare(found, f.Truncate)
		misread := f.truncate != nil && p.origins[f.truncate.origin].misread != ""
		if !misread && (order > 0 && !p.retried || order < 0 && p.gone == "") {
			c.problem(WrongState, "the truncate that the base remembers is not the highest in %s", f.Table)
		}
		if order != 0 || misread {
			f.truncate = nil // when the remembered one arrived is not known
		}
	}
}
