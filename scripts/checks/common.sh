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

# Usage: holds PYTHON_EXPRESSION COMMAND...; the expression sees the command's JSON as `it`.
holds() {
  "${@:2}" | python3 -c "import json, sys; it = json.load(sys.stdin); sys.exit(0 if $1 else str(it))"
}
