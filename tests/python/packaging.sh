#!/usr/bin/env bash
# packaging.sh WHEEL: installs the wheel, and the last commit by its git URL, each into an environment of its own
# outside the checkout, and uses both there. `./dev test-packaging` runs this.
set -euo pipefail

wheel=$1
root=$(readlink -f "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH INGOT_BIN

try_install() {
  local name=$1
  shift
  python -m venv --system-site-packages --without-pip "$name"
  "$name/bin/python" -m pip install --quiet --no-build-isolation --no-index "$@"
  INGOT_CACHE_DIR=$scratch/$name/cache "$name/bin/python" "$root/examples/python/fit.py"
  "$name/bin/ingot" run "$root/examples/scaled_dot.ingot" n=2 k=2 m=2 --random --target cpu >/dev/null
  if ldd "$name"/lib/python*/site-packages/ingot/bin/ingot | grep -F -e "$root" -e "not found"; then
    echo "$name: the tool needs these libraries from outside its package" >&2
    exit 1
  fi
  "$root/cmake/check_licenses.sh" "$name"/lib/python*/site-packages/ingot{/lib,-*.dist-info/licenses/licenses}
  echo "$name: passed"
}

try_install from-wheel "$wheel"

# ccache knows files by their paths from the build folder, so pip's clone gets the checkout's layout: build/ and .env.
cat >launcher <<'END'
#!/usr/bin/env bash
clone=$(dirname "$PWD")
[[ -e $clone/.env || ! -e $clone/pyproject.toml ]] || ln -sT "$CHECKOUT/.env" "$clone/.env" 2>/dev/null
[[ -e $clone/.env ]] || exec "$@"
CCACHE_BASEDIR=$clone exec ccache "${@/#"$CHECKOUT/.env"/"$clone/.env"}"
END
chmod +x launcher
export CHECKOUT=$root CMAKE_C_COMPILER_LAUNCHER=$scratch/launcher CMAKE_CXX_COMPILER_LAUNCHER=$scratch/launcher
try_install from-git --config-settings build-dir=build "git+file://${root// /%20}"
