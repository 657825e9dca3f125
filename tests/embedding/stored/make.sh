#!/usr/bin/env bash
# make.sh PREFIX: stores what the Ingot installed there makes of stored.ingot and main.c, for every later runtime to run.
# A release may add an archive. None is ever made again.
set -euo pipefail

prefix=$(readlink -f "$1")
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$prefix/bin/ingot" compile stored.ingot --target cpu -o "$scratch/cpu"
"$prefix/bin/ingot" compile stored.ingot --target cuda --arch sm_80 -o "$scratch/cuda"
cc -std=c99 -O1 -fPIE -I"$prefix/include" -I"$scratch/cpu" -c main.c -o "$scratch/main.o"

set -o noclobber
tar -C "$scratch" --owner=0 --group=0 -cJ main.o {cpu,cuda}/libstored.a cuda/stored.cu \
  >"$("$prefix/bin/ingot" --version | tr ' ' -).tar.xz"
