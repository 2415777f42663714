package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidemark/tidemark/changelog"
)

const columns = "id long, seq long, op string, value string, ts timestamptz"

var shape = changelog.Shape{Key: []string{"id"}, OrderBy: []string{"seq"}, OpColumn: "op", EventTime: "ts"}

// The ops. No shape knows bad.
const upsert, remove, truncate, bad = "u", "d", "t", "?"

// event is a change at the source. Its seq is its place among all events.
type event struct {
	id, seq int
	op      string
	time    time.Time
}

func (e event) value() string { return fmt.Sprintf("event-%d.", e.seq) }

func (e event) row() string {
	return fmt.Sprintf(`{"id":%d,"seq":%d,"value":%q}`, e.id, e.seq, e.value())
}

// set holds events by seq.
type set map[int]bool

func (s set) with(more set) set {
	union := set{}
	maps.Copy(union, s)
	maps.Copy(union, more)
	return union
}

// truth is what a snapshot of the changelog or the base must hold.
type truth struct {
	events set
	// cursor and mark are a base's: the changelog snapshot last merged, and the watermark.
	cursor int64
	mark   time.Time
	// seen is set once the snapshot's rows have been compared.
	seen bool
}

type model struct {
	events []event
	clock  time.Time
	// truths are by snapshot id. 0 is a table without any.
	truths map[int64]*truth
	// waived are bad events that a person gave up on, and withdrawn are events
	// that a rollback took out of the changelog.
	waived, withdrawn set
	// highest is the latest watermark of any base snapshot.
	highest        time.Time
	baseRolledBack bool
	days           int
}

func (w *world) truth(name string) *truth { return w.truths[w.tables[name].head()] }

// emit makes a new event at the source.
func (m *model) emit(op string, id int) int {
	m.clock = m.clock.Add(3 * time.Minute)
	m.events = append(m.events, event{id: id, seq: len(m.events), op: op, time: m.clock})
	return len(m.events) - 1
}

func (m *model) spell(events set) string {
	var rows strings.Builder
	for _, seq := range slices.Backward(slices.Sorted(maps.Keys(events))) {
		e := m.events[seq]
		fmt.Fprintf(&rows, `{"op":%q,"ts":%q,%s`+"\n", e.op, e.time.UTC().Format(time.RFC3339), e.row()[1:])
	}
	return rows.String()
}

func (m *model) describe(events set) (list []string) {
	for _, seq := range slices.Sorted(maps.Keys(events)) {
		list = append(list, fmt.Sprintf("%d:%s%d", seq, m.events[seq].op, m.events[seq].id))
	}
	return list
}

// replay applies events in the order of the source, and returns the rows.
func (m *model) replay(events set) map[int]event {
	rows := map[int]event{}
	for _, e := range m.events {
		switch {
		case !events[e.seq]:
		case e.op == upsert:
			rows[e.id] = e
		case e.op == remove:
			delete(rows, e.id)
		case e.op == truncate:
			clear(rows)
		}
	}
	return rows
}

// rows returns what a reader must see. got matters in one case only: where
// expiry hides a rollback of the base, a rescan keeps the latest tombstones, so
// a delete that the changelog has since withdrawn may still keep its key out.
func (m *model) rows(t *truth, got []string) (rows []string) {
	for _, e := range m.replay(t.events) {
		mayBeOut := m.baseRolledBack && slices.ContainsFunc(m.events[e.seq:], func(later event) bool {
			return m.withdrawn[later.seq] && !t.events[later.seq] && (later.op == truncate || later.op == remove && later.id == e.id)
		})
		if !mayBeOut || slices.Contains(got, e.row()) {
			rows = append(rows, e.row())
		}
	}
	slices.Sort(rows)
	return rows
}
