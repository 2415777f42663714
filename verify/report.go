package verify

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Report is what a check found.
type Report struct {
	Base    string `json:"base"`
	Against string `json:"against,omitempty"`
	// SnapshotID is the base's snapshot that was checked, or 0 if it has none.
	SnapshotID int64 `json:"snapshot_id,string"`
	// Rows and Files count the base's. Events were replayed, and AgainstRows read.
	Rows        int64 `json:"rows"`
	Files       int64 `json:"files"`
	Events      int64 `json:"events"`
	AgainstRows int64 `json:"against_rows"`
	// Problems fail the check.
	Problems []Finding `json:"problems"`
	// Unchecked is what could be shown neither right nor wrong.
	Unchecked    []Finding `json:"unchecked"`
	BytesSpilled int64     `json:"bytes_spilled"`
}

// Finding is one problem, or one limit of the check.
type Finding struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Count is how many keys it applies to, and Keys are the lowest of them.
	Count int64 `json:"count,omitempty"`
	Keys  []Key `json:"keys,omitempty"`
}

// Key names a row.
type Key struct {
	// Key is a JSON object of the key's columns.
	Key json.RawMessage `json:"key"`
	// Columns are those whose values differ.
	Columns []string `json:"columns,omitempty"`
	encoded string
}

func (k Key) String() string {
	if len(k.Columns) == 0 {
		return string(k.Key)
	}
	return fmt.Sprintf("%s in %s", k.Key, strings.Join(k.Columns, ", "))
}

// Code is the kind of a finding. docs/verify.md describes each.
type Code string

// The codes of problems.
const (
	DuplicateKey   Code = "duplicate-key"
	ExtraRow       Code = "extra-row"
	MissingRow     Code = "missing-row"
	DifferentRow   Code = "different-row"
	LostTombstone  Code = "lost-tombstone"
	MissingFile    Code = "missing-file"
	Unreadable     Code = "unreadable"
	WrongCursor    Code = "wrong-cursor"
	WrongWatermark Code = "wrong-watermark"
	WrongMirror    Code = "wrong-mirror"
	WrongState     Code = "wrong-state"
	WrongColumns   Code = "wrong-columns"
)

// The codes of what is unchecked.
const (
	HistoryGone      Code = "history-gone"
	Adopted          Code = "adopted"
	Loaded           Code = "loaded"
	OptionsChanged   Code = "options-changed"
	ArrivalLost      Code = "arrival-lost"
	PartialUpdate    Code = "partial-update"
	TombstoneExpired Code = "tombstone-expired"
	Quarantined      Code = "quarantined"
	ColumnUnchecked  Code = "column"
	WatermarkUnsure  Code = "watermark"
	RolledBack       Code = "rolled-back"
	RowsUnread       Code = "rows-unread"
)

// aboutKeys has the message of each finding that names keys.
var aboutKeys = map[Code]struct {
	fails   bool
	message string
}{
	DuplicateKey:     {true, "keys with more than one row"},
	ExtraRow:         {true, "rows that should not be there"},
	MissingRow:       {true, "rows that are missing"},
	DifferentRow:     {true, "rows with other values"},
	LostTombstone:    {true, "recent deletes without a tombstone, so an older event could bring the row back"},
	HistoryGone:      {false, "keys that depend on events which the changelog no longer holds"},
	Adopted:          {false, "rows that may date from before the table was adopted"},
	Loaded:           {false, "rows that may be from a dump"},
	OptionsChanged:   {false, "keys that may have been merged with other options"},
	ArrivalLost:      {false, "keys decided by an order of arrival that is no longer known"},
	PartialUpdate:    {false, "rows whose filled-in values depend on how the runs were split"},
	TombstoneExpired: {false, "rows from an event that may have outlived a tombstone"},
	Quarantined:      {false, "keys with an event that is or was in quarantine"},
	ColumnUnchecked:  {false, "rows that differ only in a column which was added after them"},
}

// findings gathers the results of all goroutines.
type findings struct {
	maxKeys int
	mu      sync.Mutex
	all     []*finding
}

type finding struct {
	Finding
	fails bool
}

func (f *findings) problem(code Code, format string, args ...any) {
	f.add(true, code, fmt.Sprintf(format, args...), nil)
}

func (f *findings) unchecked(code Code, format string, args ...any) {
	f.add(false, code, fmt.Sprintf(format, args...), nil)
}

func (f *findings) addKey(code Code, key Key) {
	f.add(aboutKeys[code].fails, code, aboutKeys[code].message, &key)
}

func (f *findings) add(fails bool, code Code, message string, key *Key) {
	f.mu.Lock()
	defer f.mu.Unlock()
	i := slices.IndexFunc(f.all, func(known *finding) bool { return known.Code == code && known.Message == message })
	if i < 0 {
		i, f.all = len(f.all), append(f.all, &finding{Finding{Code: code, Message: message}, fails})
	}
	if found := f.all[i]; key != nil {
		found.Count++
		// Keeping the lowest makes the report the same however the work was shared.
		at, _ := slices.BinarySearchFunc(found.Keys, key.encoded, func(k Key, encoded string) int { return cmp.Compare(k.encoded, encoded) })
		found.Keys = slices.Insert(found.Keys, at, *key)
		found.Keys = found.Keys[:min(len(found.Keys), f.maxKeys)]
	}
}

func (f *findings) has(code Code) bool {
	return slices.ContainsFunc(f.all, func(known *finding) bool { return known.Code == code })
}

func (f *findings) lists() (problems, unchecked []Finding) {
	problems, unchecked = []Finding{}, []Finding{}
	slices.SortFunc(f.all, func(a, b *finding) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Count, b.Count), cmp.Compare(a.Message, b.Message))
	})
	for _, found := range f.all {
		if found.fails {
			problems = append(problems, found.Finding)
		} else {
			unchecked = append(unchecked, found.Finding)
		}
	}
	return problems, unchecked
}

func summarize(problems []Finding) string {
	const most = 4
	var parts []string
	for _, p := range problems[:min(len(problems), most)] {
		if p.Count > 0 {
			p.Message += fmt.Sprintf(" (%d, such as %s)", p.Count, p.Keys[0])
		}
		parts = append(parts, p.Message)
	}
	if len(problems) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(problems)-most))
	}
	return strings.Join(parts, "; ")
}
