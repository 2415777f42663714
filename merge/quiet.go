package merge

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tidemark/tidemark/internal/cdc"
	"github.com/tidemark/tidemark/internal/history"
	"github.com/tidemark/tidemark/internal/tables"
	"github.com/tidemark/tidemark/watermark"
)

// pinHeartbeats loads the heartbeat table. It comes before the changelogs, so
// that whatever they held when a heartbeat was written is in their pinned heads.
func (r *run) pinHeartbeats(ctx context.Context) (err error) {
	if name := r.after.Settings.HeartbeatTable; name != "" && name != cdc.None {
		r.heartbeats, err = tables.Load(ctx, r.catalog, name)
	}
	r.pinnedAt = time.Now()
	return err
}

// whileQuiet lets heartbeats or the clock stand in for a changelog without new
// rows, where the user has opted in, and otherwise shows the stall.
func (r *run) whileQuiet(ctx context.Context, f *feed, w time.Time, hold *watermark.Hold) (time.Time, *watermark.Hold, error) {
	if !history.QuietExplains(hold) {
		return w, hold, nil
	}
	settings, lastRows := &r.after.Settings, history.LastRows(f.Table)
	quiet, standsIn := r.pinnedAt.Sub(lastRows), false
	consider := func(candidate time.Time, by string) {
		if candidate.After(w) && !candidate.Before(r.before.Watermark) {
			w, hold, standsIn, r.record.AdvancedBy = candidate, nil, true, by
		}
	}
	if idle := settings.IdleAfter; idle != nil && *idle > 0 && quiet >= *idle {
		consider(settings.Policy.Round(r.pinnedAt.Add(-*idle)), "clock")
	}
	if r.heartbeats != nil {
		beat, beatHold, err := r.heartbeat(ctx, lastRows)
		if err != nil {
			return w, nil, err
		}
		if consider(beat, "heartbeat"); hold == nil && !standsIn && !w.After(r.before.Watermark) {
			hold = beatHold
		}
	}
	if hold == nil && !standsIn && !w.After(r.before.Watermark) {
		hold = history.IdleHold(f.Table, r.pinnedAt, settings.Policy.Granularity)
	}
	return w, hold, nil
}

// heartbeat returns the heartbeat table's watermark, if a changelog has had no
// rows since before the heartbeats that made it. One that is still receiving
// rows may be lagging, and has to speak for itself.
func (r *run) heartbeat(ctx context.Context, lastRows time.Time) (time.Time, *watermark.Hold, error) {
	t, settings := r.heartbeats, &r.after.Settings
	lineage := t.Lineage()
	var beats []watermark.Commit
	newest := 0
	for i, s := range lineage {
		if history.AddsRows(s) {
			beats, newest = append(beats, watermark.Commit{At: time.UnixMilli(s.TimestampMs)}), i
		}
	}
	if start, _ := settings.Policy.Window.Start(beats); len(beats) == 0 || beats[start].At.Before(lastRows) {
		return time.Time{}, nil, nil
	}
	if t.Properties()[settings.WatermarkKey()] != "" {
		if history.Rollback(t) != 0 {
			return time.Time{}, history.RollbackHold(t, history.ResetRemedy), nil
		}
		w, hold := history.Property(t, settings.WatermarkKey())
		return w, hold, nil
	}
	binding, err := cdc.BindTime(t.CurrentSchema(), cmp.Or(settings.HeartbeatTime, settings.Shape.EventTime))
	if err != nil {
		return time.Time{}, nil, fmt.Errorf("heartbeat table %s has no watermark, so it needs an event time (--heartbeat-time): %w", t.Name, err)
	}
	return history.Clock{Table: t, Binding: binding}.Finalize(ctx, settings.Policy, time.Time{}, newest, nil)
}
