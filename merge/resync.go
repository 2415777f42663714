package merge

import (
	"context"
	"slices"

	"github.com/apache/iceberg-go/catalog"

	"github.com/tidemark/tidemark/internal/fault"
	"github.com/tidemark/tidemark/internal/state"
)

// ResyncOptions say where a re-snapshot of the source lies in the changelog.
type ResyncOptions struct {
	// Point is where it begins. To end a resync that has begun, only Source may be needed.
	Point
	// End says that the changelog holds all of it by now.
	End bool
}

// Resync repairs a base from a re-snapshot. From its beginning on, its rows
// beat all earlier changes and lose to later ones, and the watermark holds.
// Its end merges what is new, and deletes the keys that have had no event
// since the beginning.
func Resync(ctx context.Context, cat catalog.Catalog, options Options, resync ResyncOptions) (Result, error) {
	return (&action{name: state.ResyncAction, stay: !resync.End, declare: resync.declare}).run(ctx, cat, options)
}

func (o ResyncOptions) declare(ctx context.Context, r *run) (changed bool, err error) {
	var e *state.Epoch
	switch {
	case o.AfterSnapshot != 0 || !o.AfterTime.IsZero():
		e, changed, err = r.addEpoch(ctx, o.Point, true)
	case o.End:
		e, err = r.lastResync(o.Source)
	default:
		err = fault.Configf("pass --after-snapshot or --after-time to begin a resync, or --end to end one")
	}
	if changed {
		r.record.Resyncs = append(r.record.Resyncs, "begin")
	}
	if err != nil || !o.End || e.End != nil {
		return changed, err
	}
	e.End = new(int64(0))
	if head := r.feed(e.Changelog).CurrentSnapshot(); head != nil {
		*e.End = head.SequenceNumber
	}
	return true, nil
}

func (r *run) feed(name string) *feed {
	return r.feeds[slices.IndexFunc(r.feeds, func(f *feed) bool { return f.Name == name })]
}

func (r *run) checkResyncable(e state.Epoch) error {
	switch {
	case !r.tellsSourcesApart():
		return fault.Configf("%s has rows of several changelogs and does not record which are whose, so a resync cannot tell which to delete; "+
			"merge into a new base with --source-column", r.Base)
	case r.feed(e.Changelog).binding.SourceVaries() && e.Source == "":
		return fault.Configf("--source is missing: name the value of the source column that the re-snapshot is of")
	}
	return nil
}

// lastResync finds the resync to end: the latest, if those that are open are all of one source.
func (r *run) lastResync(source string) (last *state.Epoch, _ error) {
	for i := range r.after.Settings.Epochs {
		switch e := &r.after.Settings.Epochs[i]; {
		case !e.Resync || source != "" && e.Scope() != source:
		case last == nil || last.End != nil || last.Scope() == e.Scope():
			last = e
		case e.End == nil:
			return nil, fault.Configf("--source is missing: both %s and %s are being resynced", last.Scope(), e.Scope())
		}
	}
	if last == nil {
		return nil, fault.Configf("no such resync of %s has begun; pass --after-snapshot or --after-time too", r.Base)
	}
	return last, nil
}

// endedResyncs lists the resyncs whose end this run is the first to reach.
func (r *run) endedResyncs() (numbers []int) {
	return slices.DeleteFunc(slices.Clone(r.after.Resynced), func(n int) bool { return slices.Contains(r.before.Resynced, n) })
}

// reachResyncEnds notes the resyncs that the cursors have come through, and reports whether there are new ones.
func (r *run) reachResyncEnds() bool {
	for i, e := range r.after.Settings.Epochs {
		if e.End == nil || slices.Contains(r.after.Resynced, i+1) || r.stays() {
			continue
		}
		if f := r.feed(e.Changelog); f.backlog.Next.Sequence >= max(*e.End, 1) || len(f.backlog.Left) == 0 {
			r.after.Resynced, r.record.Resyncs = append(slices.Clone(r.after.Resynced), i+1), append(r.record.Resyncs, "end")
			if len(r.feeds) == 1 && e.Source == "" {
				r.after.Settings.NotBackfilled = nil
			}
		}
	}
	return len(r.after.Resynced) > len(r.before.Resynced)
}
