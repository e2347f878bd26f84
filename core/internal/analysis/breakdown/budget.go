package breakdown

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"tfprof/core/internal/model"
	"tfprof/core/internal/units"
)

// An Outcome says whether a total keeps to its budget.
type Outcome string

// The outcomes.
const (
	Within Outcome = "within"
	Over   Outcome = "over"
	// Noise is for a total that grew beyond its budget, but by no more than chance explains. It passes.
	Noise Outcome = "noise"
	// Undecided is for a total that is unknown, or a lower bound that settles nothing.
	Undecided Outcome = "undecided"
)

// A Verdict is one budget, checked.
type Verdict struct {
	// Budget is as the user wrote it.
	Budget string
	Total  TotalChange
	// Limit is the most that the later input may have.
	Limit   Value
	Outcome Outcome
}

// A Comparison is all that the diff command reports.
type Comparison struct {
	*Diff
	Table *TableDiff
	// Shown are the Table's rows that changed most, in the metric that Metric indexes.
	Shown    []RowChange
	Metric   int
	Verdicts []Verdict
}

// Reason sets the total beside its limit, with all digits where fewer would not tell them apart.
func (v *Verdict) Reason() string {
	value, unit := v.Total.After, v.Total.Unit
	amount, limit := unit.Short(value.Amount), unit.Short(v.Limit.Amount)
	if amount == limit && value.Amount != v.Limit.Amount {
		amount, limit = units.Full(value.Amount), units.Full(v.Limit.Amount)
	}
	reason := fmt.Sprintf("%s is %s, and the limit is %s", v.Total.Key, value.Mark(amount), v.Limit.Mark(limit))
	if v.Outcome == Noise {
		reason += ", but chance explains a change of up to " + unit.Short(v.Total.Margin)
	}
	return reason
}

const budgetForms = "write NAME=5% or NAME=1.5M for the most that a total may grow, or NAME=max:4G for the most that it may be"

// Check holds a total to a budget. With acceptBounds, a lower bound counts as if it were exact.
func (d *Diff) Check(budget string, acceptBounds bool) (Verdict, error) {
	name, allowance, hasAllowance := strings.Cut(budget, "=")
	if !hasAllowance {
		return Verdict{}, fmt.Errorf("the budget %.80q has no limit; %s", budget, budgetForms)
	}
	metrics := make([]Metric, len(d.Totals))
	for i := range d.Totals {
		metrics[i] = d.Totals[i].Metric
	}
	found := FindMetric(metrics, name)
	if found < 0 {
		return Verdict{}, fmt.Errorf("this %s has no total %.40q to budget; choose from %s", d.After.Noun(), name, strings.Join(Keys(metrics), ", "))
	}
	total := d.Totals[found]
	limit, err := total.limit(strings.TrimSpace(allowance))
	if err != nil {
		return Verdict{}, fmt.Errorf("the budget %.80q is malformed: %w; %s", budget, err, budgetForms)
	}
	outcome := judge(total.After, limit, acceptBounds)
	if outcome == Over && total.IsNoise() && total.Before.Amount <= limit.Amount && !strings.Contains(allowance, "max:") {
		outcome = Noise
	}
	return Verdict{budget, total, limit, outcome}, nil
}

func (t *TotalChange) limit(allowance string) (Value, error) {
	if ceiling, isCeiling := strings.CutPrefix(allowance, "max:"); isCeiling {
		amount, err := t.Unit.Parse(ceiling)
		return Value{Amount: amount}, err
	}
	if percent, isPercent := strings.CutSuffix(allowance, "%"); isPercent {
		amount, err := grown(t.Before.Amount, strings.TrimSpace(percent))
		return Value{amount, t.Before.Certainty}, err
	}
	growth, err := t.Unit.Parse(allowance)
	return Value{model.Sum(t.Before.Amount, growth), t.Before.Certainty}, err
}

// grown adds a percentage exactly, so that a change of just that much is within it. It may be negative.
func grown(amount int64, percent string) (int64, error) {
	rough, err := strconv.ParseFloat(percent, 64)
	if err != nil || !(rough >= -100) || math.IsInf(rough, 0) {
		return 0, fmt.Errorf("%.40q is not a percentage", percent+"%")
	}
	factor, _ := new(big.Rat).SetString(strconv.FormatFloat(rough, 'f', -1, 64))
	factor.Add(factor, big.NewRat(100, 1)).Mul(factor, big.NewRat(amount, 100))
	if whole := new(big.Int).Quo(factor.Num(), factor.Denom()); whole.IsInt64() {
		return whole.Int64(), nil
	}
	return math.MaxInt64, nil
}

func judge(value, limit Value, acceptBounds bool) Outcome {
	switch over := value.Amount > limit.Amount; {
	case !value.Known() || !limit.Known():
		return Undecided
	case over && (limit.Complete() || acceptBounds):
		return Over
	case !over && (value.Complete() || acceptBounds):
		return Within
	default:
		return Undecided
	}
}

// Fails reports whether any budget is not known to be kept.
func (c *Comparison) Fails() bool {
	return slices.ContainsFunc(c.Verdicts, func(verdict Verdict) bool { return verdict.Outcome != Within && verdict.Outcome != Noise })
}
