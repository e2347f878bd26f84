package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tfprof/core/internal/analysis/advice"
	"tfprof/core/internal/profiler"
	"tfprof/core/internal/render/document"
	"tfprof/core/internal/render/report"
	"tfprof/core/internal/render/table"
)

type adviseCommand struct {
	inputs   inputFlags
	checkers []string
	json     bool
}

func newAdviseCommand() *cobra.Command {
	const short = "Name the costliest ops, scopes and calls, and common mistakes"
	a := new(adviseCommand)
	command := &cobra.Command{
		Use:     profiler.Advise + " INPUT...",
		Short:   short,
		Long:    short + ".\n\n" + inputHelp,
		Example: "  tfprof advise profile.pb",
		RunE:    running(a.run),
	}
	addList(command.Flags(), &a.checkers, "checkers", "the checkers to run", advice.Checkers()...)
	command.Flags().BoolVar(&a.json, "json", false, "print JSON")
	a.inputs.addTo(command.Flags())
	return command
}

func (a *adviseCommand) run(command *cobra.Command, args []string) error {
	for _, name := range a.checkers {
		if !slices.Contains(advice.Checkers(), name) {
			return misusef("there is no checker %q; choose from %s", name, strings.Join(advice.Checkers(), ", "))
		}
	}
	opened, err := a.inputs.open(args)
	if err != nil {
		return err
	}
	if len(opened.Profile().Steps()) == 0 {
		warn(command, "the input has no step, so nothing is known of time; add a run traced with FULL_TRACE")
	}
	warn(command, report.StreamWarnings(opened.Profile())...)
	findings := opened.Advice(a.checkers)
	if a.json {
		return table.WriteJSON(command.OutOrStdout(), document.OfAdvice(findings))
	}
	_, err = command.OutOrStdout().Write(report.AppendAdvice(nil, findings))
	return err
}
