package cli

import (
	"errors"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
)

// quoted writes a word so that a POSIX shell, and our own, reads it back.
func quoted(word string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("%+,-./:=@_", r)
	}
	if word != "" && !strings.ContainsFunc(word, special) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
}

// splitWords splits a line at the spaces outside quotes. A backslash is an ordinary
// character, so that regular expressions need no quoting.
func splitWords(line string) (words []string, err error) {
	var word strings.Builder
	var quote rune
	inWord := false
	for _, r := range line + " " {
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '\'' || r == '"'):
			quote, inWord = r, true
		case quote != 0 || !unicode.IsSpace(r):
			word.WriteRune(r)
			inWord = true
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, errors.New("the line ends inside quotes")
	}
	return words, nil
}

// valuesOf returns what to set a new flag to, one after another, to make it like this one.
func valuesOf(flag *pflag.Flag) []string {
	if repeated, isRepeated := flag.Value.(pflag.SliceValue); isRepeated {
		return repeated.GetSlice()
	}
	return []string{flag.Value.String()}
}

// flagWords writes a flag as a user would type it.
func flagWords(flag *pflag.Flag, values []string) (words []string) {
	for _, value := range values {
		switch {
		case flag.NoOptDefVal == "":
			words = append(words, "--"+flag.Name, quoted(value))
		case value == flag.NoOptDefVal:
			words = append(words, "--"+flag.Name)
		default:
			words = append(words, "--"+flag.Name+"="+value)
		}
	}
	return words
}
