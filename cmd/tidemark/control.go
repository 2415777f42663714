package main

import (
	"context"

	"github.com/apache/iceberg-go/catalog"
	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/basetable"
	"github.com/tidemark/tidemark/internal/fault"
)

// controlCommand is a command that commits a person's decision. status is what it calls the outcome.
func (a *app) controlCommand(cmd *cobra.Command, status string, options *basetable.ControlOptions,
	run func(context.Context, catalog.Catalog, string, basetable.ControlOptions) (basetable.Controlled, error),
) *cobra.Command {
	var base string
	cmd.Args = cobra.NoArgs
	cmd.Flags().StringVar(&base, "base", "", "the base `table`")
	reasonFlag(cmd, &options.Reason)
	dryRunFlag(cmd, &options.DryRun)
	cmd.RunE = a.withCatalog(func(ctx context.Context, cat catalog.Catalog, _ []string) error {
		if err := required("base", base); err != nil {
			return err
		}
		done, err := run(ctx, cat, base, *options)
		if err != nil {
			return err
		}
		result := watermarkResult(base, done.SnapshotID, done.Watermark, done.Holds)
		a.result, result["status"], result["dry_run"] = result, status, options.DryRun
		switch {
		case !done.Changed:
			result["status"] = "up-to-date"
			a.printf("Nothing to do for %s\n", base)
		case options.DryRun:
			a.printf("%s would be %s\n", base, status)
		default:
			a.printf("%s is %s, in snapshot %d\n", base, status, done.SnapshotID)
		}
		a.printWatermark(done.Watermark, done.Holds)
		return nil
	})
	return cmd
}

func (a *app) pauseCommand() *cobra.Command {
	return a.controlCommand(&cobra.Command{
		Use: "pause", Short: "Make a base's merges do nothing, until resume",
		Long: `Pause makes every merge of a base exit 0 with the status "paused", also one that
is under way. It outlasts a rollback. Dry runs, and commands such as epoch and
erase, still work.`,
		Example: `  tidemark pause --base db.orders --reason "bad deploy upstream"`,
	}, "paused", &basetable.ControlOptions{}, basetable.Pause)
}

func (a *app) resumeCommand() *cobra.Command {
	return a.controlCommand(&cobra.Command{
		Use: "resume", Short: "Let a paused base be merged again", Example: `  tidemark resume --base db.orders`,
	}, "resumed", &basetable.ControlOptions{}, basetable.Resume)
}

func (a *app) rewindCommand() *cobra.Command {
	var options basetable.RewindOptions
	cmd := a.controlCommand(&cobra.Command{
		Use: "rewind", Short: "Take a base back to an earlier merge",
		Long: `Rewind takes a base back to one of its snapshots, with its cursors, tombstones,
quarantine and watermark. The next merge replays what came after, so pass --pause
unless the cause is mended. It does not go back past an erasure.`,
		Example: `  tidemark history --table db.orders
  tidemark rewind --base db.orders --to-snapshot 3051729675574597004 --pause`,
	}, "rewound", &options.ControlOptions, func(ctx context.Context, cat catalog.Catalog, base string, _ basetable.ControlOptions) (basetable.Controlled, error) {
		if options.ToSnapshot == 0 {
			return basetable.Controlled{}, fault.Configf("--to-snapshot is missing: tidemark history lists the base's snapshots")
		}
		return basetable.Rewind(ctx, cat, base, options)
	})
	cmd.Flags().Var(parsed(&options.ToSnapshot, "id", parseSnapshot), "to-snapshot", "the base's snapshot to go back to")
	cmd.Flags().BoolVar(&options.Pause, "pause", false, "pause the base in the same commit")
	cmd.Flags().BoolVar(&options.ForgetEpochs, "forget-epochs", false, "drop the epochs and resyncs declared since")
	typedOnly(cmd, "to-snapshot")
	return cmd
}
