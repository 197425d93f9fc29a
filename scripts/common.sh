# shellcheck shell=bash
# Sourced by every script: stops at the first error, and moves to the repository's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Where scripts/setup puts what comes from conda-forge.
export CLKILN_TEST_PREFIXES=${CLKILN_TEST_PREFIXES:-${XDG_CACHE_HOME:-$HOME/.cache}/clkiln-dev}

say() {
  printf '== %s\n' "$*" >&2
}

die() {
  printf '%s: %s\n' "$0" "$*" >&2
  exit 1
}

# Shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    printf '%s\n' "$output" >&2
    return 1
  }
}
