package subject

import (
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"tfprof/core/internal/analysis/advice"
	"tfprof/core/internal/analysis/view"
	"tfprof/core/internal/model"
	"tfprof/core/internal/profiler"
	"tfprof/core/internal/render/document"
	"tfprof/core/internal/render/report"
	"tfprof/core/internal/render/table"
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
			return misusef("there is no checker %q; choose from %s", name, joined(advice.Checkers()))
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
			return misusef("--select has no column %q; choose from %s", name, joined(report.Selectable()))
		}
	}
	if !slices.Contains(view.Orders(), options.OrderBy) && options.OrderBy != "" {
		return misusef("--order-by cannot sort by %q; choose from %s", options.OrderBy, joined(view.Orders()))
	}
	if r.Format != Text && output.Kind != profiler.Stdout {
		return misusef("--json, --csv and --plain print to stdout, not to the output %s; redirect it with > instead", output.Kind)
	}
	return nil
}

func (s *Subject) profiler(asked Report) (*profiler.Profiler, error) {
	source, hasViews := s.Source.(viewer)
	if !hasViews {
		return nil, fmt.Errorf("a %s has no graph of nodes, which %s needs; try summary or top", s.Summary().Kind, asked)
	}
	return source.profiler()
}

func (s *Subject) writeView(destination io.Writer, request *Request) (Outcome, error) {
	opened, err := s.profiler(request.Report)
	if err != nil {
		return Outcome{}, err
	}
	message, outcome := proto.CloneOf(request.View), Outcome{}
	if s.options.Step != nil {
		message.Step = *s.options.Step
	}
	if len(message.Select) == 0 {
		message.Select = []string{model.Parameters.String()}
	}
	options, output, err := profiler.ParseOptions(message)
	if err != nil {
		return Outcome{}, err
	}
	if request.Format == Text {
		var answer profiler.Answer
		if _, answer, err = opened.Show(view.Kind(request.Report), options, output); err != nil {
			return Outcome{}, err
		}
		outcome.Warnings, err = answer.Warnings, writeText(destination, answer.Stdout)
	} else {
		outcome.Warnings, err = writeViewAlone(destination, request, opened, options)
	}
	isText := request.Format == Text || request.Format == Plain
	if isText && len(request.View.Select) == 0 && output.Kind == profiler.Stdout && len(opened.Profile().Steps()) > 0 {
		outcome.Warnings = append(outcome.Warnings, "this shows parameters only; add --select micros,bytes --order-by micros for time and memory")
	}
	return outcome, err
}

// writeViewAlone writes a view without TensorFlow's frame.
func writeViewAlone(destination io.Writer, request *Request, opened *profiler.Profiler, options *view.Options) (warnings []string, err error) {
	shown, err := opened.View(view.Kind(request.Report), options)
	if err != nil {
		return nil, err
	}
	shown.Warnings = append(shown.Warnings, report.StreamWarnings(shown.Profile)...)
	switch request.Format {
	case JSON:
		return shown.Warnings, table.WriteJSON(destination, document.OfView(shown))
	case CSV:
		return shown.Warnings, document.OfView(shown).Rows.WriteCSV(destination)
	}
	text, err := profiler.TextBuffer(shown)
	if err != nil {
		return nil, err
	}
	return shown.Warnings, writeText(destination, report.AppendTable(text, shown))
}

func (s *Subject) writeAdvice(destination io.Writer, request *Request) (Outcome, error) {
	opened, err := s.profiler(request.Report)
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
		return outcome, table.WriteJSON(destination, document.OfAdvice(findings))
	}
	return outcome, writeText(destination, report.AppendAdvice(nil, findings))
}
