package html

import (
	"math"
	"slices"
	"strings"

	"tfprof/core/internal/analysis/breakdown"
)

// seriesData is what assets/series.js reads.
type seriesData struct {
	heading
	Axis string `json:"axis"`
	// Lines has the baseline first, if there is one.
	Lines []line `json:"lines"`
}

type line struct {
	Label string `json:"label"`
	Names texts  `json:"names"`
	// Values has nil for what is not finite, which JSON cannot write.
	Values []*float64 `json:"values"`
}

// seriesSections draws each series over the baseline's of the same key.
func seriesSections(baseline, all []breakdown.Series) (sections []section) {
	for _, series := range all {
		lines := []line{lineOf(series.Title, series)}
		if at := slices.IndexFunc(baseline, func(other breakdown.Series) bool { return other.Key == series.Key }); at >= 0 {
			lines = []line{lineOf("Before", baseline[at]), lineOf("After", series)}
		}
		if len(series.Values) > 0 {
			data := seriesData{headingOf(series.Metric), series.Axis, lines}
			sections = append(sections, section{id: "series-" + series.Key, title: titleOf(series), view: "series", data: data})
		}
	}
	return sections
}

func titleOf(series breakdown.Series) string {
	if strings.Contains(strings.ToLower(series.Title), series.Axis) {
		return series.Title
	}
	return series.Title + ", " + series.Axis + " by " + series.Axis
}

func lineOf(label string, series breakdown.Series) line {
	return line{label, series.Labels, column(series.Values, func(value *float64) *float64 {
		if math.IsNaN(*value) || math.IsInf(*value, 0) {
			return nil
		}
		return value
	})}
}
