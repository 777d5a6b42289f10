# Shared by the scripts beside this file.

fail() {
  echo "$*" >&2
  exit 2
}

# Installs Debian packages if that needs no password, and otherwise names them.
system_install() {
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo -n)
  { command -v apt-get && ${as_root[@]+"${as_root[@]}"} true; } >/dev/null 2>&1 ||
    fail "Please install these system packages (Debian's names), then run this again: $*"
  ${as_root[@]+"${as_root[@]}"} sh -c "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $*" >&2
}
