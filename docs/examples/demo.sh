#!/usr/bin/env bash
# Shows reports of the training run that train.py recorded, and of the model that export.py wrote.
# Usage: demo.sh PATH_OF_TFPROF
set -euo pipefail
tfprof=$1
cd "$(dirname "${BASH_SOURCE[0]}")"

# show QUESTION ARG...
show() {
  printf '\n# %s\n$ tfprof %s\n' "$1" "${*:2}"
  "$tfprof" "${@:2}"
}

show "Where are the parameters?" \
  scope training.profile --plain --select params --account-type-regexes _trainable_variables
show "Which ops take the time?" \
  op training.profile --plain --select cpu_micros,float_ops --order-by micros --max-depth 5
show "Which lines of Python do they come from?" \
  code training.profile --plain --select cpu_micros,bytes --order-by micros --min-micros 3000
show "What does a model cost?" model.pb --batch 8
