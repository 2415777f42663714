package verify

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/tidemark/tidemark/internal/state"
	"github.com/tidemark/tidemark/internal/storage"
	"github.com/tidemark/tidemark/internal/tables"
	"github.com/tidemark/tidemark/merge"
	"github.com/tidemark/tidemark/watermark"
)

// sound leaves the rows 1, 2 and 4242, a delete file, a tombstone for 3 and a watermark.
func (l *lake) sound() {
	l.t.Helper()
	l.SetProperty(logName, watermark.Property, hour(2))
	l.merge("c 1 1 Oslo", "c 2 1 Rome", "c 3 1 Bern", "c 4242 1 Lima")
	l.merge("u 2 3 Riga", "d 3 3")
	if report := l.expect(); report.Rows != 3 || report.Events != 6 {
		l.t.Fatalf("read %d rows and %d events", report.Rows, report.Events)
	}
}

func TestDamagedRows(t *testing.T) {
	t.Parallel()
	for name, history := range map[string]func(*lake){
		"whole":                 func(*lake) {},
		"compacted and expired": func(l *lake) { l.Compact(logName); l.Expire(logName) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLake(t)
			l.options.Mode = merge.CopyOnWrite
			l.sound()
			history(l)
			l.expect()
			l.replace("2 3 Paris")
			l.remove(baseName, "id", 1)
			l.insert("4242 1 Lima")
			l.insert("9 9 Foreign")
			l.insert("3 1 Bern")
			want := []string{"different-row 2 in city", "duplicate-key 4242", "extra-row 3 9", "missing-row 1"}
			l.expect(want...)
			if report := l.expectWith(Options{budget: 64, Workers: 3}, want...); report.BytesSpilled == 0 {
				t.Error("nothing was spilled")
			}
		})
	}
}

func TestDamagedFiles(t *testing.T) {
	t.Parallel()
	for _, version := range []int{2, 3} {
		l := newLake(t)
		l.options.FormatVersion = version
		l.sound()
		base, stored := l.stored()
		side := must(stored.Tombstones.Open(t.Context(), l.Catalog, baseName))
		files := must(base.Live(t.Context(), base.CurrentSnapshot(), nil))
		if !slices.ContainsFunc(files, func(f *tables.File) bool { return f.Content == iceberg.EntryContentPosDeletes }) {
			t.Fatal("the base has no delete file")
		}
		paths := []string{base.CurrentSnapshot().ManifestList, files[0].Manifest, must(side.Live(t.Context(), side.Snapshot, nil))[0].Path}
		for _, f := range files {
			paths = append(paths, f.Path)
		}
		for _, path := range paths {
			local := storage.LocalPath(path)
			content := must(os.ReadFile(local))
			for _, damage := range []struct {
				code string
				do   func() error
			}{
				{"missing-file", func() error { return os.Remove(local) }},
				{"unreadable", func() error { return os.WriteFile(local, content[:10], 0o600) }},
			} {
				if err := damage.do(); err != nil {
					t.Fatal(err)
				}
				if message := l.expect(damage.code, "?rows-unread").Problems[0].Message; !strings.Contains(message, path[strings.LastIndexByte(path, '/'):]) {
					t.Errorf("%q does not name %s", message, path)
				}
			}
			if err := os.WriteFile(local, content, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		l.expect()
	}
}

func TestDamagedState(t *testing.T) {
	t.Parallel()
	at := func(h int) time.Time { return must(watermark.Parse(hour(h))) }
	moveCursor := func(l *lake, to int64) {
		l.forge(func(s *state.Stored) {
			s.Sources[0].Cursor.Snapshot, s.Sources[0].Cursor.Sequence = to, l.Table(logName).SnapshotByID(to).SequenceNumber
		})
	}
	first := func(l *lake) int64 { return *l.Table(logName).CurrentSnapshot().ParentSnapshotID }
	cases := map[string]func(*lake){
		"a cursor that skipped a commit": func(l *lake) {
			moveCursor(l, l.log("u 1 4 Skipped", "c 5 4 Skipped"))
			l.expect("different-row 1 in seq, city, at", "missing-row 5")
		},
		"a cursor that is behind": func(l *lake) {
			moveCursor(l, first(l))
			l.expect("different-row 2 in seq, city, at", "missing-row 3", "wrong-cursor")
		},
		"a cursor that never was": func(l *lake) {
			l.forge(func(s *state.Stored) { s.Sources[0].Cursor.Snapshot = 7 })
			l.expect("wrong-cursor", "?rows-unread")
		},
		"a cursor with another sequence number": func(l *lake) {
			l.forge(func(s *state.Stored) { s.Sources[0].Cursor.Sequence++ })
			l.expect("wrong-cursor", "?rows-unread")
		},
		"a changelog that was rolled back": func(l *lake) {
			l.Rollback(logName, first(l))
			l.expect("wrong-cursor", "?rows-unread")
		},
		"a watermark past the backlog": func(l *lake) {
			l.log("u 1 4 A")
			l.log("u 1 5 B")
			l.SetProperty(logName, watermark.Property, hour(9))
			l.options.MaxSnapshots = 1
			l.merge()
			l.log("u 2 4 Late")
			l.expect()
			l.forge(func(s *state.Stored) { s.Watermark = at(9) })
			l.expect("wrong-watermark")
		},
		"a watermark past the quarantine": func(l *lake) {
			l.options.OnBadRow = merge.QuarantineBadRows
			l.SetProperty(logName, watermark.Property, hour(9))
			l.merge("x 1 5 Bad")
			l.expect()
			l.forge(func(s *state.Stored) { s.Watermark = at(9) })
			l.expect("wrong-watermark")
		},
		"a watermark that went back": func(l *lake) {
			l.forge(func(s *state.Stored) { s.Watermark = at(1) })
			l.expect("wrong-watermark")
		},
		"a watermark in the future": func(l *lake) {
			l.forge(func(s *state.Stored) { s.Watermark = time.Now().UTC().AddDate(1, 0, 0) })
			l.expect("wrong-watermark", "wrong-watermark", "?watermark")
		},
		"a watermark that the changelog never gave": func(l *lake) {
			l.forge(func(s *state.Stored) { s.Watermark = at(9) })
			l.expect("wrong-watermark", "?watermark")
		},
		"a wrong mirror": func(l *lake) {
			l.SetProperty(baseName, watermark.Property, hour(9))
			l.expect("wrong-mirror")
			l.merge()
			l.expect()
			l.SetProperty(baseName, state.StateKey, strings.Replace(l.Table(baseName).Properties()[state.StateKey], `"sequence":2`, `"sequence":1`, 1))
			l.expect("wrong-mirror")
		},
		"tombstones that the state forgot": func(l *lake) {
			l.forge(func(s *state.Stored) { s.Tombstones = nil })
			l.expect("lost-tombstone 3")
			l.merge("u 3 2 Ghost")
			l.expect("extra-row 3")
		},
		"a side table that is gone": func(l *lake) {
			_, stored := l.stored()
			l.Drop(stored.Tombstones.Table)
			l.expect("lost-tombstone", "lost-tombstone 3")
			l.options.Rescan = true
			l.merge()
			l.expect()
		},
		"a forgotten truncate": func(l *lake) {
			l.merge("t 0 2")
			l.expect()
			l.forge(func(s *state.Stored) { s.Truncates = nil })
			l.expect("missing-row 1 4242", "wrong-state")
		},
		"a bad row skipped in silence": func(l *lake) {
			moveCursor(l, l.log("x 1 4 Bad"))
			l.expect("wrong-state")
		},
		"settings that cannot be read": func(l *lake) {
			l.SetProperty(baseName, state.SettingsKey, "{")
			l.expect("unreadable", "?rows-unread")
		},
	}
	for name, damage := range cases {
		cases[name] = func(l *lake) { l.sound(); damage(l) }
	}
	runAll(t, cases)
}
