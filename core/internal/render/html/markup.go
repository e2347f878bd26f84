package html

import (
	"bufio"
	"fmt"
	stdhtml "html"
	"io"

	"tfprof/core/internal/render/escape"
)

// A markup writes HTML. It keeps its first error for Flush.
type markup struct{ *bufio.Writer }

func newMarkup(destination io.Writer) markup { return markup{bufio.NewWriter(destination)} }

// put writes a format, which is our own markup, with texts that stay text in an element or a quoted attribute.
func (m markup) put(format string, texts ...string) {
	escaped := make([]any, len(texts))
	for i, text := range texts {
		escaped[i] = stdhtml.EscapeString(escape.Terminal(text))
	}
	_, _ = fmt.Fprintf(m, format, escaped...)
}
