// Package table writes rows as JSON and as CSV.
package table

import (
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"tfprof/core/internal/render/escape"
)

// A Table has rows with one value for each column. A nil value is unknown.
type Table struct {
	Columns []string
	Rows    iter.Seq[[]any] // It may yield the same slice each time.
}

// WriteCSV writes a header and the rows. Text that a spreadsheet would run gets a leading apostrophe.
func (t Table) WriteCSV(destination io.Writer) error {
	out := csv.NewWriter(destination)
	record := append([]string(nil), t.Columns...)
	_ = out.Write(record) // The writer keeps its first error.
	for row := range t.Rows {
		for i, value := range row {
			record[i] = cell(value)
		}
		_ = out.Write(record)
	}
	out.Flush()
	return out.Error()
}

func cell(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case int64:
		return strconv.FormatInt(value, 10)
	case []string:
		return cell(strings.Join(value, "|"))
	case string:
		if text := strings.TrimSpace(value); text != "" && strings.ContainsRune("=+-@", rune(text[0])) {
			value = "'" + value
		}
		return escape.Terminal(value)
	default:
		return fmt.Sprint(value)
	}
}
