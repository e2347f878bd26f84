package subject

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"tfprof/core/internal/analysis/advice"
	"tfprof/core/internal/analysis/view"
	"tfprof/core/internal/model"
	"tfprof/core/internal/model/program"
	"tfprof/core/internal/profiler"
	"tfprof/core/internal/render/document"
	"tfprof/core/internal/render/report"
	"tfprof/proto/tfpb"
)

// ViewDefaults returns the options of TensorFlow's command, which scripts rely on, less its select.
func ViewDefaults() *tfpb.OptionsProto {
	return &tfpb.OptionsProto{
		MaxDepth: 10, Step: -1, OrderBy: "name", Output: string(profiler.Stdout),
		AccountTypeRegexes: []string{".*"}, StartNameRegexes: []string{".*"}, ShowNameRegexes: []string{".*"},
	}
}

// checkView is stricter than the drop-in, which must pass over unknown names as TensorFlow does.
func (r *Request) checkView() error {
	for _, name := range r.Checkers {
		if !slices.Contains(advice.Checkers(), name) {
			return Misusef("there is no checker %q; choose from %s", name, joined(advice.Checkers()))
		}
	}
	if r.View == nil {
		r.View = ViewDefaults()
		return nil
	}
	options, output, err := profiler.ParseOptions(r.View)
	if err != nil {
		return misuse{err}
	}
	for _, name := range options.Select {
		if !slices.Contains(report.Selectable(), name) {
			return Misusef("--select has no column %q; choose from %s", name, joined(report.Selectable()))
		}
	}
	if !slices.Contains(view.Orders(), options.OrderBy) && options.OrderBy != "" {
		return Misusef("--order-by cannot sort by %q; choose from %s", options.OrderBy, joined(view.Orders()))
	}
	if r.Format != Text && output.Kind != profiler.Stdout {
		return Misusef("--json, --csv and --plain print to stdout, not to the output %s; redirect it with > instead", output.Kind)
	}
	return nil
}

func (s *Subject) graph(asked Report) (*graphOfNodes, error) {
	source, hasViews := s.Source.(viewer)
	if !hasViews {
		return nil, fmt.Errorf("a %s has no graph of nodes, which %s needs; try summary or top", s.Summary().Kind, asked)
	}
	if _, isTrace := source.(*traceSource); isTrace && (asked == Report(view.Code) || asked == Report(view.Graph)) {
		return nil, fmt.Errorf("%s needs a graph's edges or call stacks, which a trace does not hold; try summary, top, scope or op", asked)
	}
	if _, isCluster := source.(*clusterSource); isCluster && asked == Report(view.Code) {
		return nil, errors.New("code needs call stacks, which no worker is sent; try summary, top, scope, graph or op")
	}
	graph, err := source.graph()
	if err == nil && graph.Profile().IsStatic() && (asked == Advise || asked == Report(view.Code)) {
		err = fmt.Errorf("%s needs a traced run and its call stacks, which a %s does not hold; try summary, top or scope", asked, s.Summary().Kind)
	}
	return graph, err
}

func (s *Subject) writeView(destination io.Writer, request *Request) (Outcome, error) {
	graph, err := s.graph(request.Report)
	if err != nil {
		return Outcome{}, err
	}
	message := proto.CloneOf(request.View)
	if s.options.Step != nil {
		message.Step = *s.options.Step
	}
	if _, isTrace := s.Source.(*traceSource); isTrace {
		fitToTrace(message)
	} else if _, isCluster := s.Source.(*clusterSource); isCluster {
		showTimes(message)
	}
	if len(message.Select) == 0 {
		message.Select = s.usualColumns(graph.Profile())
	}
	options, output, err := profiler.ParseOptions(message)
	if err == nil {
		err = graph.checkFigures(options, output)
	}
	if err != nil {
		return Outcome{}, err
	}
	values := valueReader{graphOfNodes: graph}
	if graph.bundle != nil {
		options.Values = values.read
	}
	warnings, err := graph.write(destination, request, options, output)
	return Outcome{Warnings: append(warnings, graph.advice(request, options, output)...)}, cmp.Or(err, values.err)
}

func (s *Subject) usualColumns(profile *model.Profile) []string {
	if !profile.IsStatic() || s.Call().Format == program.Checkpoint {
		return []string{model.Parameters.String()}
	}
	return []string{model.Parameters.String(), model.MACs.String(), model.FloatOps.String()}
}

// checkFigures refuses to show as zero what the input cannot know.
func (g *graphOfNodes) checkFigures(options *view.Options, output profiler.Output) error {
	isStatic := g.Profile().IsStatic()
	for figure := range model.FigureCount {
		switch asked := options.Selects(figure.String()) || options.OrderBy == figure.String() || options.Min[figure] > 0; {
		case asked && isStatic && figure.NeedsRun():
			return fmt.Errorf("only a traced run measures %s; a model file has params, macs, float_ops and output_bytes", figure)
		case asked && !isStatic && figure == model.MACs:
			return errors.New("a profile has TensorFlow's float_ops and no macs; give the model file alone for those")
		}
	}
	if isStatic && output.Kind == profiler.Timeline {
		return errors.New("a model file has no times to draw; export --to perfetto draws its MACs")
	}
	return nil
}

// advice says why a view may not show what the user hoped for.
func (g *graphOfNodes) advice(request *Request, options *view.Options, output profiler.Output) (warnings []string) {
	isText := request.Format == Text || request.Format == Plain
	if isText && !options.Selects(model.Micros.String()) && len(request.View.Select) == 0 && output.Kind == profiler.Stdout && len(g.Profile().Steps()) > 0 {
		warnings = append(warnings, "this shows parameters only; add --select micros,bytes --order-by micros for time and memory")
	}
	if options.Selects(view.SelectTensorValue) && (g.bundle == nil || view.Kind(request.Report).Groups()) {
		warnings = append(warnings, "tensor_value shows in the scope and graph views, given a checkpoint by --checkpoint-path")
	}
	return warnings
}

func (g *graphOfNodes) write(destination io.Writer, request *Request, options *view.Options, output profiler.Output) (warnings []string, err error) {
	if request.Format == Text {
		_, answer, err := g.Show(view.Kind(request.Report), options, output)
		if err != nil {
			return nil, err
		}
		return slices.Concat(answer.Warnings, g.warnings), writeText(destination, answer.Stdout)
	}
	shown, err := g.View(view.Kind(request.Report), options)
	if err != nil {
		return nil, err
	}
	shown.Warnings = slices.Concat(shown.Warnings, report.StreamWarnings(shown.Profile), g.warnings)
	if request.Format != Plain {
		return shown.Warnings, writeData(destination, request.Format, document.OfView(shown))
	}
	text, err := profiler.TextBuffer(shown)
	if err != nil {
		return nil, err
	}
	return shown.Warnings, writeText(destination, report.AppendTable(text, shown))
}

func (s *Subject) writeAdvice(destination io.Writer, request *Request) (Outcome, error) {
	if source, isTrace := s.Source.(*traceSource); isTrace {
		return source.writeAdvice(destination, request)
	}
	opened, err := s.graph(request.Report)
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Warnings: report.StreamWarnings(opened.Profile())}
	if len(opened.Profile().Steps()) == 0 {
		outcome.Warnings = append(outcome.Warnings, "the input has no step, so nothing is known of time; add a run traced with FULL_TRACE")
	}
	checkers := request.Checkers
	if len(checkers) == 0 {
		checkers = advice.Checkers()
	}
	findings := opened.Advice(checkers)
	if request.Format == JSON {
		return outcome, document.OfAdvice(findings).WriteJSON(destination)
	}
	return outcome, writeText(destination, report.AppendAdvice(nil, findings))
}
