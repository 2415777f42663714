package state

import (
	"encoding/json"
	"iter"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/tidemark/tidemark/internal/tables"
)

const (
	// ExpiredKey is the property that keeps the effects of a base's expired snapshots.
	ExpiredKey = "tidemark.expired"
	// expiredBytes stays under the length that a Hive Metastore allows a property.
	expiredBytes = 32_000
)

// Effect is what a snapshot did to the final hours of a base.
type Effect struct {
	Snapshot int64 `json:"id,string"`
	Hours    Hours `json:"hours,omitempty"`
	// Unknown, if set, is one of the reasons why any hour may have changed.
	Unknown string `json:"unknown,omitempty"`
}

// The reasons of an Effect.
const (
	WasReset   = "reset"
	WasUntimed = "untimed"
	WasForeign = "foreign"
	// WasLost is a parent of which only the id is known.
	WasLost = "lost"
)

func effectOf(s *table.Snapshot) Effect {
	e := Effect{Snapshot: s.SnapshotID}
	switch run, ours := ReadRun(s); {
	case ours && run.Action == ResetAction:
		e.Unknown = WasReset
	case ours && run.Untimed:
		e.Unknown = WasUntimed
	case !ours && (s.Summary == nil || s.Summary.Operation != table.OpReplace) && changesFiles(s):
		e.Unknown = WasForeign
	default:
		e.Hours = run.Changed
	}
	return e
}

// changesFiles is false only for a snapshot whose summary shows that it is empty.
func changesFiles(s *table.Snapshot) bool {
	for _, key := range []string{"added-data-files", "deleted-data-files", "added-delete-files", "removed-delete-files"} {
		if n := tables.Summary(s, key); n != "" && n != "0" {
			return true
		}
	}
	return tables.Summary(s, "total-data-files") == ""
}

// Effects yields those of the current snapshot and its ancestors, newest first
// and without a gap, on into the expired ones as far as they are remembered.
func Effects(base *tables.Table) iter.Seq[Effect] {
	return func(yield func(Effect) bool) {
		var oldest *table.Snapshot
		for oldest = range base.Ancestors(base.CurrentSnapshot()) {
			if !yield(effectOf(oldest)) {
				return
			}
		}
		if oldest == nil {
			return
		}
		var expired []Effect
		if json.Unmarshal([]byte(base.Properties()[ExpiredKey]), &expired) != nil {
			expired = nil // the history then ends sooner, which is safe
		}
		if i := slices.IndexFunc(expired, func(e Effect) bool { return e.Snapshot == oldest.SnapshotID }); i >= 0 {
			slices.Values(expired[i+1:])(yield)
		} else if oldest.ParentSnapshotID != nil {
			yield(Effect{Snapshot: *oldest.ParentSnapshotID, Unknown: WasLost})
		}
	}
}

// PrepareExpiry takes out of a set the snapshots that hold the state of a tag
// or branch, or link it to that. It returns the updates that keep the effects of the rest.
func PrepareExpiry(base *tables.Table, expiring map[int64]bool) []table.Update {
	for _, ref := range base.Refs() {
		var path []int64
		for s := range base.Ancestors(base.SnapshotByID(ref.SnapshotID)) {
			if path = append(path, s.SnapshotID); tables.Summary(s, StateKey) != "" {
				for _, id := range path {
					delete(expiring, id)
				}
				break
			}
		}
		// Without a state, the oldest one's parent id is all that vouches for the properties.
		if head := base.CurrentSnapshot(); head != nil && ref.SnapshotID == head.SnapshotID {
			for _, id := range path {
				delete(expiring, id)
			}
		}
	}
	effects := slices.Collect(Effects(base))
	first := slices.IndexFunc(effects, func(e Effect) bool { return expiring[e.Snapshot] })
	if first < 1 {
		return nil
	}
	// The list starts with the oldest survivor, which links it to the history.
	effects = effects[first-1:]
	for i, size := 0, 0; i < len(effects); i++ {
		if size += len(encode(effects[i])) + 1; size >= expiredBytes {
			effects = effects[:i]
		}
	}
	return []table.Update{table.NewSetPropertiesUpdate(iceberg.Properties{ExpiredKey: encode(effects)})}
}
