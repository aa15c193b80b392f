# shellcheck shell=bash
# Sourced by the shell checks: moves to the repository's root, and gives them a scratch folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
scratch=$(mktemp -d)

# Each check that starts something replaces this.
clean_up() { :; }
trap 'clean_up || true; rm -rf "$scratch"' EXIT

# Usage: eventually WHAT COMMAND...
eventually() {
  local deadline=$((SECONDS + 120))
  until "${@:2}" &>"$scratch/last"; do
    if ((SECONDS > deadline)); then
      echo "gave up waiting until $1: $(cat "$scratch/last")" >&2
      return 1
    fi
    sleep 1
  done
  echo "ok: $1"
}

# Usage: scores_as_reported SUMMARY EVAL_COMMAND...; the model must give the run's own result, exactly.
scores_as_reported() {
  local result
  result=$(python3 -c 'import json, sys; print(json.load(sys.stdin)["result"])' <"$1")
  holds "$result.items() <= it.items()" "${@:2}" --json --games "$(grep -oP "'games': \K\d+" <<<"$result")"
}

# Usage: holds PYTHON_EXPRESSION COMMAND...; the expression sees the command's JSON as `it`.
holds() {
  "${@:2}" | python3 -c "import json, sys; it = json.load(sys.stdin); sys.exit(0 if $1 else str(it))"
}
