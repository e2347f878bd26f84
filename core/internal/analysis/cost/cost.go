// Package cost counts a model's parameters, MACs, FLOPs and activation memory.
// docs/numbers.md defines each figure.
package cost

import (
	"errors"

	"tfprof/core/internal/model/program"
)

// Analyze counts a model. It may be called many times on one Program, also concurrently.
func Analyze(*program.Program, Options) (*Result, error) {
	return nil, errors.ErrUnsupported
}
