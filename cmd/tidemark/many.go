package main

import (
	"cmp"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"
)

// manyTables is what a command needs in order to run on a config file's tables.
type manyTables struct {
	// flag names the one table of a run. The default is "base".
	flag string
	// check reports invalid options before any table is touched. It may be nil.
	check func() error
	// parallel is the default of --parallel, if not the fleet package's.
	parallel int
	// sumUp, if set, follows the last table, and prints in place of a fleet's tables.
	sumUp func([]outcome) error
	// monitors is set if metrics are the command's job, and not a by-product.
	monitors bool

	metricsFile, pushgateway string
	one                      func(*cobra.Command, []string) error
}

// outcome is how a command ended for one table.
type outcome struct {
	table  string
	result any
	err    error
	took   time.Duration
	dryRun bool
}

// forManyTables lets a command that has its flags and RunE run on the tables of
// a config file, and publish metrics.
func (a *app) forManyTables(cmd *cobra.Command, spec manyTables) *cobra.Command {
	spec.flag, spec.one, a.many[cmd] = cmp.Or(spec.flag, "base"), cmd.RunE, &spec
	flags := cmd.Flags()
	flags.Lookup(spec.flag).Usage += "; with tables in --config, also patterns such as 'db.*' (default all)"
	flags.Var(parsed(&spec.parallel, "N", parseParallel), "parallel", "work on so many tables of --config at once (default "+strconv.Itoa(cmp.Or(spec.parallel, 4))+")")
	flags.StringVar(&spec.metricsFile, "metrics-file", "", "write Prometheus metrics to this `file`, or to one for each table in this folder")
	flags.Var(parsed(&spec.pushgateway, "URL", parsePushgateway), "pushgateway", "push the metrics to this Prometheus Pushgateway")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var outcomes []outcome
		if a.fleet == nil {
			outcomes = []outcome{a.runOne(cmd, args)}
			err = outcomes[0].err
		} else if outcomes, err = a.runFleet(cmd, args); outcomes == nil {
			return err
		}
		late := a.publishMetrics(cmd, outcomes)
		if spec.sumUp != nil {
			late = errors.Join(late, spec.sumUp(outcomes))
		}
		if late != nil && !isFailure(err) {
			return late
		}
		return errors.Join(err, late)
	}
	return cmd
}

func (a *app) runOne(cmd *cobra.Command, args []string) outcome {
	spec, start := a.many[cmd], time.Now()
	err := a.secrets().Error(spec.one(cmd, args))
	return outcome{flagText(cmd.Flags(), spec.flag), a.result, err, time.Since(start), isDryRun(cmd)}
}

func parseParallel(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.New("write a whole number from 1 up")
	}
	return n, nil
}
