package breakdown

import (
	"slices"
	"strings"
)

// sameWord compares what a user typed with a name, whatever its case, separators and number.
func sameWord(typed, name string) bool {
	plain := func(word string) string {
		return strings.TrimSuffix(strings.NewReplacer("_", "", "-", "", " ", "").Replace(strings.ToLower(word)), "s")
	}
	return name != "" && plain(typed) == plain(name)
}

// find returns the index of the item that a user means, or -1. Any item's own name beats an alias.
func find[T any](items []T, typed string, namesOf func(T) (string, []string)) int {
	byAlias := -1
	for i, item := range items {
		name, aliases := namesOf(item)
		if sameWord(typed, name) {
			return i
		}
		if byAlias < 0 && slices.ContainsFunc(aliases, func(alias string) bool { return sameWord(typed, alias) }) {
			byAlias = i
		}
	}
	return byAlias
}

// FindMetric returns the index of the metric that a user means, or -1.
func FindMetric(metrics []Metric, typed string) int {
	return find(metrics, typed, func(m Metric) (string, []string) { return m.Key, append([]string{m.Title}, m.Aliases...) })
}

// FindGrouping returns the index of the grouping that a user means, or -1.
func FindGrouping(groupings []Grouping, typed string) int {
	return find(groupings, typed, func(g Grouping) (string, []string) { return g.Name, g.Aliases })
}

// Keys lists the keys of metrics.
func Keys(metrics []Metric) (keys []string) {
	for _, metric := range metrics {
		keys = append(keys, metric.Key)
	}
	return keys
}

// Names lists the names of groupings.
func Names(groupings []Grouping) (names []string) {
	for _, grouping := range groupings {
		names = append(names, grouping.Name)
	}
	return names
}

// Finest returns the source's grouping with most detail.
func Finest(source Source) Grouping {
	groupings := source.Groupings()
	return groupings[max(slices.IndexFunc(groupings, func(g Grouping) bool { return g.Finest }), 0)]
}
