package main

import (
	"cmp"
	"context"

	"github.com/apache/iceberg-go/catalog"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/basetable"
	"github.com/tidemark/tidemark/internal/gctune"
	"github.com/tidemark/tidemark/internal/memlimit"
)

func (a *app) maintainCommand() *cobra.Command {
	var options basetable.MaintainOptions
	var base string
	cmd := &cobra.Command{
		Use: "maintain", Short: "Compact, expire and clean a base or a changelog", Args: cobra.NoArgs,
		Example: `  tidemark maintain --base db.orders`,
		RunE: a.withCatalog(func(ctx context.Context, cat catalog.Catalog, _ []string) error {
			if err := required("base", base); err != nil {
				return err
			}
			gctune.Limit(cmp.Or(options.MemoryLimit, memlimit.Default()))
			options.Logger = a.log
			reports, err := basetable.Maintain(ctx, cat, base, options)
			a.result = map[string]any{"status": "ok", "dry_run": options.DryRun, "tables": append([]basetable.Maintained{}, reports...)}
			for _, report := range reports {
				a.printf("%s: rewrote %s as %s\n", report.Table, plural(int64(report.FilesRewritten), "file"), humanize.Comma(int64(report.FilesWritten)))
			}
			return err
		}),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&base, "base", "", "the base `table` to maintain")
	flags.BoolVar(&options.Purge, "purge", false, "rewrite every file of the base that has a deleted row")
	flags.BoolVar(&options.Full, "full", false, "rewrite every file of the base")
	flags.BoolVar(&options.DryRun, "dry-run", false, "say what would be done, and change nothing")
	flags.IntVar(&options.Workers, "workers", 0, "rewrite `N` groups of files at once (default the number of CPUs)")
	flags.Var(parsed(&options.MemoryLimit, "size", parseSize), "memory-limit", "memory to stay within, such as 512MiB (default follows the cgroup limit)")
	flags.StringVar(&options.SpillDir, "spill-dir", "", "`folder` for what does not fit in memory (default the temporary folder)")
	return a.forManyTables(cmd, manyTables{})
}
