# shellcheck shell=bash
# Sourced by every script: stops at the first error, and moves to the repository's root.

set -euo pipefail
caller_folder=$PWD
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

# unpack_packages SCRATCH ARCHITECTURE PACKAGE...: puts Debian packages' files in SCRATCH/files.
# It uses package lists of its own, since the system's may be old, absent or for another processor.
unpack_packages() {
  local scratch=$1 package
  local apt=(apt-get -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch/lists"
    -o "APT::Architecture=$2" -o "APT::Architectures=$2")
  mkdir -p "$scratch/lists/partial"
  (cd "$scratch" && quietly "${apt[@]}" update && quietly "${apt[@]}" download "${@:3}") || return
  for package in "$scratch"/*.deb; do dpkg --extract "$package" "$scratch/files" || return; done
}

# unpack_suite FOLDER SUITE PACKAGE...: puts in FOLDER the packages of another release of Debian,
# with all that they need, the C library too. They come from the mirror that this machine uses.
unpack_suite() {
  local folder=$1 suite=$2 mirror scratch status=0
  # shellcheck disable=SC2016 # The field is apt's.
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
    "Release: $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" | sed -n 1p)
  [[ -n $mirror ]] || {
    say "apt knows no mirror for this system"
    return 1
  }
  mkdir -p "$(dirname "$folder")"
  scratch=$(mktemp -d "$folder.XXXXXX")
  mkdir -p "$scratch"/{lists,archives}/partial
  touch "$scratch/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
    >"$scratch/sources.list"
  local apt=(apt-get -y -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$scratch/lists" -o "Dir::State::Status=$scratch/status"
    -o "Dir::Cache=$scratch" -o Acquire::Languages=none -o Debug::NoLocking=true)
  quietly "${apt[@]}" update &&
    quietly "${apt[@]}" install --download-only --no-install-recommends "${@:3}" &&
    printf '%s\0' "$scratch"/archives/*.deb | xargs -0 -I {} dpkg --extract {} "$scratch/files" &&
    mv "$scratch/files" "$folder" || status=1
  rm -rf "$scratch"
  return $status
}

# from_caller PATH: a path among the script's arguments, made absolute.
from_caller() {
  (cd "$caller_folder" && realpath --canonicalize-missing --no-symlinks -- "$1")
}
