package merge

import (
	"cmp"
	"slices"

	"github.com/tidemark/tidemark/internal/fault"
)

// A resync that ends too early would delete the rows that are yet to come.
const resyncDeleteShare = 0.5

// liveRows counts the base's rows by its manifests. Other engines' equality
// deletes, and position deletes that span files, are not taken off.
func (p *plan) liveRows() (rows int64) {
	for _, data := range p.Stored {
		live := data.Rows
		for _, own := range data.Own() {
			live -= own.Rows
		}
		rows += max(live, 0)
	}
	return rows
}

// checkDeleteShare stops a run that deletes too much of the base.
func (r *run) checkDeleteShare(p *plan, known *outcome) error {
	if known.Deleted == 0 || r.erasing != nil {
		return nil
	}
	limit, earlier := r.after.Settings.MaxDeleteShare, r.before.Settings.MaxDeleteShare
	if slices.Contains(r.record.Resyncs, "end") {
		limit, earlier = cmp.Or(limit, new(resyncDeleteShare)), cmp.Or(earlier, new(resyncDeleteShare))
	}
	if limit == nil {
		return nil
	}
	rows := max(p.liveRows(), known.Deleted)
	share := float64(known.Deleted) / float64(rows)
	if share > *limit {
		return fault.Attentionf("the run would delete %d of the %d rows of %s, more than the share of %g that --max-delete-share allows; "+
			"nothing was committed: if that is right, run once with --max-delete-share 1", known.Deleted, rows, r.Base, *limit)
	}
	if earlier != nil && share > *earlier {
		r.after.Settings.MaxDeleteShare = r.before.Settings.MaxDeleteShare // letting one run through must not disarm the guard
	}
	return nil
}

// armsGuard reports whether the run makes a guard stricter. That is committed
// even if nothing else has moved, or the next run would go without it.
func (r *run) armsGuard() bool {
	was, now := r.before.Settings, r.after.Settings
	return now.OnTruncate == string(FailOnTruncate) && was.OnTruncate != now.OnTruncate ||
		*cmp.Or(now.MaxDeleteShare, new(1.0)) < *cmp.Or(was.MaxDeleteShare, new(1.0))
}
