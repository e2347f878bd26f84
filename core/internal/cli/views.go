package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tfprof/core/internal/analysis/view"
	"tfprof/core/internal/model"
	"tfprof/core/internal/profiler"
	"tfprof/core/internal/render/document"
	"tfprof/core/internal/render/report"
	"tfprof/core/internal/render/table"
	"tfprof/proto/tfpb"
)

const inputHelp = "INPUT is a saved profile, or a graph with any RunMetadata files and an op log, in any order.\n" +
	"Flags may be spelled as for TensorFlow's profiler too: -max_depth 3, --graph_path=FILE."

func describeView(kind view.Kind) (short, example string) {
	switch kind {
	case view.Scope:
		return "Show nodes under their name scopes",
			"profile.pb --account-type-regexes _trainable_variables"
	case view.Graph:
		return "Show nodes under the nodes that read them",
			"profile.pb --step 0 --max-depth 10000 --output timeline:outfile=step"
	case view.Op:
		return "Show nodes grouped by op type",
			"graph.pbtxt run_meta.pb --select micros,occurrence --order-by micros"
	default:
		return "Show nodes grouped by the Python calls that made them",
			"profile.pb --select micros --max-depth 1000 --output pprof:outfile=code.pb.gz"
	}
}

type viewCommand struct {
	kind             view.Kind
	inputs           inputFlags
	options          tfpb.OptionsProto
	json, csv, plain bool
}

func newViewCommand(kind view.Kind) *cobra.Command {
	v := &viewCommand{kind: kind}
	short, example := describeView(kind)
	command := &cobra.Command{
		Use:     string(kind) + " INPUT...",
		Short:   short,
		Long:    short + ".\n\n" + inputHelp,
		Example: fmt.Sprintf("  tfprof %s %s", kind, example),
		RunE:    running(v.run),
	}
	flags := command.Flags()
	flags.SortFlags = false
	addViewOptions(flags, &v.options)
	flags.BoolVar(&v.plain, "plain", false, "print the table without the options and the explanations")
	flags.BoolVar(&v.json, "json", false, "print JSON, with every figure")
	flags.BoolVar(&v.csv, "csv", false, "print CSV, with every figure")
	command.MarkFlagsMutuallyExclusive("plain", "json", "csv")
	v.inputs.addTo(flags)
	return command
}

// addViewOptions keeps the defaults of TensorFlow's command, which scripts rely on.
func addViewOptions(flags *pflag.FlagSet, o *tfpb.OptionsProto) {
	addList(flags, &o.Select, "select", "the columns: "+strings.Join(report.Selectable(), ", "), model.Parameters.String())
	flags.StringVar(&o.OrderBy, "order-by", "name", "sort by name, occurrence or any figure")
	flags.Int64Var(&o.Step, "step", -1, "the step to show; -1 for the mean")
	flags.Int64Var(&o.MaxDepth, "max-depth", 10, "the deepest level to show")
	addList(flags, &o.AccountTypeRegexes, "account-type-regexes", "count only nodes with a matching op, device or type", ".*")
	flags.BoolVar(&o.AccountDisplayedOpOnly, "account-displayed-op-only", false, "let totals cover only the rows that are shown")
	addList(flags, &o.StartNameRegexes, "start-name-regexes", "start at matching names", ".*")
	addList(flags, &o.TrimNameRegexes, "trim-name-regexes", "show nothing below matching names")
	addList(flags, &o.ShowNameRegexes, "show-name-regexes", "show only matching names", ".*")
	addList(flags, &o.HideNameRegexes, "hide-name-regexes", "hide matching names")
	for figure, threshold := range profiler.Thresholds(o) {
		name := model.Figure(figure).String()
		flags.Int64Var(threshold, "min_"+name, 0, "hide rows whose "+name+" is lower")
	}
	flags.StringVar(&o.Output, "output", "stdout", "stdout, none, or one of file, timeline and pprof followed by :outfile=PATH")
	flags.StringVar(&o.DumpToFile, "dump-to-file", "", "the same as --output file:outfile=PATH")
}

func (v *viewCommand) run(command *cobra.Command, args []string) error {
	options, output, err := v.parseOptions()
	if err != nil {
		return misuse{err}
	}
	opened, err := v.inputs.open(args)
	if err != nil {
		return err
	}
	if !v.json && !v.csv && !command.Flags().Changed("select") && output.Kind == profiler.Stdout && len(opened.Profile().Steps()) > 0 {
		defer warn(command, "this shows parameters only; add --select micros,bytes --order-by micros for time and memory")
	}
	if v.json || v.csv || v.plain {
		return v.printAlone(command, opened, options)
	}
	_, answer, err := opened.Show(v.kind, options, output)
	if err != nil {
		return err
	}
	defer warn(command, answer.Warnings...)
	_, err = command.OutOrStdout().Write(answer.Stdout)
	return err
}

// parseOptions is stricter than the library, which must pass over unknown names as TensorFlow does.
func (v *viewCommand) parseOptions() (*view.Options, profiler.Output, error) {
	options, output, err := profiler.ParseOptions(&v.options)
	if err != nil {
		return nil, output, err
	}
	for _, name := range options.Select {
		if !slices.Contains(report.Selectable(), name) {
			return nil, output, fmt.Errorf("--select has no column %q; choose from %s", name, strings.Join(report.Selectable(), ", "))
		}
	}
	if !slices.Contains(view.Orders(), options.OrderBy) && options.OrderBy != "" {
		return nil, output, fmt.Errorf("--order-by cannot sort by %q; choose from %s", options.OrderBy, strings.Join(view.Orders(), ", "))
	}
	if (v.json || v.csv || v.plain) && output.Kind != profiler.Stdout {
		return nil, output, fmt.Errorf("--json, --csv and --plain print to stdout, not to the output %s; redirect it with > instead", output.Kind)
	}
	return options, output, nil
}

// printAlone prints a view without TensorFlow's frame.
func (v *viewCommand) printAlone(command *cobra.Command, opened *profiler.Profiler, options *view.Options) error {
	shown, err := opened.View(v.kind, options)
	if err != nil {
		return err
	}
	shown.Warnings = append(shown.Warnings, report.StreamWarnings(shown.Profile)...)
	defer warn(command, shown.Warnings...)
	stdout := command.OutOrStdout()
	switch {
	case v.json:
		return table.WriteJSON(stdout, document.OfView(shown))
	case v.csv:
		return document.OfView(shown).Rows.WriteCSV(stdout)
	}
	text, err := profiler.TextBuffer(shown)
	if err == nil {
		_, err = stdout.Write(report.AppendTable(text, shown))
	}
	return err
}
