// Package escape keeps users' text from acting as anything but text.
package escape

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// AppendTerminal appends text with its control characters spelled out, as in \n and \x1b.
func AppendTerminal(b []byte, text string) []byte {
	if isPlain(text) {
		return append(b, text...)
	}
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			quoted := strconv.QuoteRuneToASCII(r)
			b = append(b, quoted[1:len(quoted)-1]...)
		} else {
			b = utf8.AppendRune(b, r)
		}
	}
	return b
}

// Terminal is AppendTerminal to a new string.
func Terminal(text string) string { return string(AppendTerminal(nil, text)) }

// Lines is Terminal for a message whose line breaks and tabs are its own.
func Lines(text string) string {
	var b []byte
	for {
		end := strings.IndexAny(text, "\n\t")
		if end < 0 {
			return string(AppendTerminal(b, text))
		}
		b, text = append(AppendTerminal(b, text[:end]), text[end]), text[end+1:]
	}
}

// AppendJSON appends text as a JSON string. It serves outputs too large for encoding/json's pace.
func AppendJSON(b []byte, text string) []byte {
	b = append(b, '"')
	if isPlain(text) {
		return append(append(b, text...), '"')
	}
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case unicode.IsControl(r):
			b = fmt.Appendf(b, `\u%04x`, r)
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return append(b, '"')
}

// isPlain reports whether text is printable ASCII without quotes and backslashes.
func isPlain(text string) bool {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for ; len(text) >= 8; text = text[8:] {
		word := uint64(text[0]) | uint64(text[1])<<8 | uint64(text[2])<<16 | uint64(text[3])<<24 |
			uint64(text[4])<<32 | uint64(text[5])<<40 | uint64(text[6])<<48 | uint64(text[7])<<56
		// Each term sets a byte's high bit where it is too high, too low, or the character named.
		if (word|(word+ones)|(word-' '*ones)|(word^'"'*ones-ones)|(word^'\\'*ones-ones))&highBits != 0 {
			return false
		}
	}
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}
