// Package verify checks a base table against a replay of its changelogs, or
// against another table. It writes to neither.
//
// The replay shares with the merge engine only what reads files and maps
// columns. It states again, plainly, which events count and which one wins
// (rules.go). Every event and row is reduced to its key, its order and a digest
// of each column, and sent to its key's shard, which spills to disk. Each key
// is then judged alone.
//
// A key that differs from the replay is a problem, unless one of the merge's
// documented exceptions, or history that is gone, accounts for exactly that
// difference (excuses.go). Then it is reported as unchecked.
package verify
