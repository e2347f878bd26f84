// Package table writes rows as JSON and as CSV.
package table

import (
	"encoding/csv"
	"encoding/json"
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

// MarshalJSON writes a list of objects, with their keys in the order of the columns.
func (t Table) MarshalJSON() ([]byte, error) {
	b := []byte{'['}
	for row := range t.Rows {
		if len(b) > 1 {
			b = append(b, ',')
		}
		separator := byte('{')
		for i, value := range row {
			b, separator = append(escape.AppendJSON(append(b, separator), t.Columns[i]), ':'), ','
			var err error
			if b, err = appendValue(b, value); err != nil {
				return nil, err
			}
		}
		b = append(b, '}')
	}
	return append(b, ']'), nil
}

func appendValue(b []byte, value any) ([]byte, error) {
	switch value := value.(type) {
	case int64:
		return strconv.AppendInt(b, value, 10), nil
	case string:
		return escape.AppendJSON(b, value), nil
	}
	encoded, err := json.Marshal(value)
	return append(b, encoded...), err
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

// WriteJSON writes one indented document.
func WriteJSON(destination io.Writer, document any) error {
	encoder := json.NewEncoder(destination)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}
