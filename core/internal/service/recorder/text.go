package recorder

import (
	"iter"
	"strconv"
	"strings"
)

// Separator joins the parts of a span's text: the name, then keys and values in turn. UTF-8 never
// holds it, so values need no escaping. A name may also end in TensorFlow's "#key=value,key=value#".
const Separator = "\xff"

// stepKey marks a step, where its value is above 0.
const stepKey = "_r"

// parse splits a span's text into its name and its stats. Stats without a key or a value are left out.
func parse(text string) (name string, stats iter.Seq2[string, string]) {
	name, separated, _ := strings.Cut(text, Separator)
	var inline string
	if body, closed := strings.CutSuffix(name, "#"); closed && strings.Contains(body, "#") {
		name, inline, _ = strings.Cut(body, "#")
	}
	return name, func(yield func(string, string) bool) {
		for inline != "" || separated != "" {
			var key, value string
			if inline != "" {
				key, inline, _ = strings.Cut(inline, ",")
				key, value, _ = strings.Cut(key, "=")
			} else {
				key, separated, _ = strings.Cut(separated, Separator)
				value, separated, _ = strings.Cut(separated, Separator)
			}
			key, value = strings.TrimSpace(key), strings.TrimSpace(value)
			if key != "" && value != "" && !yield(key, value) {
				return
			}
		}
	}
}

// stepName returns the name of a span that marks a step.
func stepName(text string) (name string, isStep bool) {
	if !strings.Contains(text, stepKey) {
		return "", false
	}
	name, stats := parse(text)
	for key, value := range stats {
		if key == stepKey {
			level, err := strconv.Atoi(value)
			return name, err == nil && level > 0
		}
	}
	return "", false
}
