#!/usr/bin/env bash
# check_licenses.sh LIBRARIES LICENSES: fails unless the second folder's index names each shared library in the first.
set -euo pipefail

for library in "$1"/*.so*; do
  name=$(basename "$library")
  name=${name%%.so*}
  if [[ $name != libingot_* ]] && ! grep -qF "\`$name\`" "$2/README.md"; then
    echo "$library is shipped without its licence; add that to licenses/" >&2
    exit 1
  fi
done
