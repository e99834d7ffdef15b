#!/bin/sh
# As root on Debian or Ubuntu, installs the system's libraries, which saves building them.
# Anywhere else it does nothing, and CMake fetches and builds pinned releases.
set -eu
packages="libceres-dev libhwy-dev libjpeg-dev"
[ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || exit 0
[ "$(dpkg-query -W -f '${db:Status-Status} ' $packages 2>/dev/null)" = "installed installed installed " ] && exit 0
echo "Installing $packages"
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq && apt-get install -qq --no-install-recommends $packages >/dev/null ||
  echo "They could not be installed, so the build will fetch them."
