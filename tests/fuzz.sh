#!/bin/sh
# Runs every fuzz target, one after another.
#
#   tests/fuzz.sh [TIME [PATTERN [FLAG...]]]
#
# TIME is for each target, and defaults to 3m. PATTERN picks among the lines "PACKAGE TARGET", and the
# flags go to `go test`, as in: tests/fuzz.sh 30s 'load/' -parallel 1
# An input that fails is saved in its package's testdata/fuzz. Committed, it runs with the other tests.
set -eu
cd "$(dirname "$0")/.."
time=${1:-3m} pattern=${2:-.}
shift $(($# < 2 ? $# : 2))

targets=$(grep -rE --include='*_test.go' '^func Fuzz' cabi core proto |
	sed -E 's|/[^/]*_test.go:func (Fuzz[A-Za-z0-9_]*).*| \1|' | sort | grep -E -e "$pattern") || {
	echo "no fuzz target matches $pattern" >&2
	exit 2
}
failed=
while read -r package target; do
	echo "== $package $target"
	go test "./$package" -run '^$' -fuzz "^$target\$" -fuzztime "$time" -fuzzminimizetime 20x "$@" ||
		failed="$failed $package:$target"
done <<EOF
$targets
EOF
[ -z "$failed" ] || {
	echo "failed:$failed" >&2
	exit 1
}
