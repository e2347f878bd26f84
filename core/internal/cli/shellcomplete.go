package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tfprof/core/internal/render/escape"
)

// complete extends the start of a line as far as all its completions agree, and returns those.
// It asks cobra, as bash does, so that the two cannot differ.
func (s *shell) complete(start string) (extended string, choices []string) {
	at := strings.LastIndexByte(start, ' ') + 1
	words, err := splitWords(start[:at])
	if err != nil || s.isBusy() {
		return start, nil
	}
	typed := start[at:]
	if name, value, hasValue := strings.Cut(typed, "="); hasValue && strings.HasPrefix(name, "-") {
		words, typed, at = append(words, name), value, at+len(name)+1
	} else if len(typed) > 1 && typed[0] == '-' {
		typed = "--" + string(hyphenate(nil, strings.TrimLeft(typed, "-")))
	}
	choices = s.choices(words, typed)
	if len(choices) == 0 {
		return start, nil
	}
	agreed := commonPrefix(choices)
	if len(choices) == 1 && !strings.HasSuffix(agreed, "=") && !strings.HasSuffix(agreed, "/") {
		agreed += " "
	}
	return start[:at] + agreed, choices
}

func (s *shell) choices(words []string, typed string) []string {
	if !s.parses(words) {
		return nil
	}
	var answer strings.Builder
	root := s.newRoot(context.Background(), &answer, io.Discard)
	registerCompletions(root)
	root.SetArgs(slices.Concat([]string{cobra.ShellCompNoDescRequestCmd}, acceptTensorFlowFlags(root, words), []string{typed}))
	if root.Execute() != nil {
		return nil
	}
	lines := strings.Split(strings.TrimSpace(answer.String()), "\n")
	choices, directive := lines[:len(lines)-1], lines[len(lines)-1]
	if len(choices) == 0 && directive == ":"+strconv.Itoa(int(cobra.ShellCompDirectiveDefault)) {
		return pathsStarting(typed)
	}
	return choices
}

// parses keeps a faulty line from cobra's completion, which would complain straight to the terminal.
func (s *shell) parses(words []string) bool {
	root := s.newRoot(context.Background(), io.Discard, io.Discard)
	root.InitDefaultHelpCmd()
	command, rest, err := root.Find(acceptTensorFlowFlags(root, words))
	if err == nil {
		err = command.ParseFlags(rest)
	}
	_, awaitsValue := errors.AsType[*pflag.ValueRequiredError](err)
	return err == nil || awaitsValue
}

func pathsStarting(typed string) (paths []string) {
	folder, start := filepath.Split(typed)
	entries, _ := os.ReadDir(filepath.Clean(folder)) // What cannot be listed has no completions.
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() {
			name += "/"
		}
		if strings.HasPrefix(name, start) && name == escape.Terminal(name) && (start != "" || name[0] != '.') {
			paths = append(paths, folder+name)
		}
	}
	return paths
}

func commonPrefix(words []string) string {
	prefix := []rune(words[0])
	for _, word := range words[1:] {
		for !strings.HasPrefix(word, string(prefix)) && len(prefix) > 0 {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return string(prefix)
}
