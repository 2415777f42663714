// Package merge applies a CDC changelog to a base Iceberg table, and carries
// the changelog's finalization watermark forward in the same commit.
//
// [Run] does one merge. It is safe to call again after any failure, and from
// several processes at once: the base always equals one replay of the
// changelog up to its cursor.
//
// [Load], [DeclareEpoch], [Resync] and [Erase] are merges with a purpose of
// their own. [Plan], [Work], [Next] and [Commit] spread one over many processes.
//
// Importing the package replaces iceberg-go's store for local paths with one
// that syncs files before a commit names them.
package merge

// A run is plan, work, commit. The plan (planner.go) pins both tables and lists
// the files. Work goes in stages (stages.go) of numbered tasks, which share
// nothing but the plan, the outcomes of earlier stages, and records in an
// exchange (records.go). One committer (commit.go) gathers the outcomes.
// docs/how-it-works.md describes each stage.
