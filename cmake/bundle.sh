#!/usr/bin/env bash
# bundle.sh BUILD ENVIRONMENT ARCHIVE: packs the installed product, its tests and the libraries they link.
set -euo pipefail
shopt -s nullglob

build=$1 libraries=$2/lib archive=$3
root=$(dirname "$(dirname "$(readlink -f "$0")")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
stage=$scratch/ingot
limit=40000000

# The host has these. Its glibc is not in the environment to begin with.
from_host='^lib(cuda|cublas|cufft|cusolver|cusparse|nv|openblas|blas|cblas|lapack|gfortran|quadmath|fftw)'

elf_files() {
  local file
  for file in "$stage"/bin/* "$stage"/lib/*.so*; do
    if [[ -f $file && ! -L $file ]] && cmp -s -n 4 "$file" <(printf '\177ELF'); then echo "$file"; fi
  done
}

cmake --install "$build" --prefix "$stage" >/dev/null
cmake --install "$build" --prefix "$stage" --component tests >/dev/null
cmake --install "$build" --prefix "$stage" --component python >/dev/null
ln -s ../../bin "$stage/python/ingot/bin"
cp "$root/cmake/run-tests" "$stage"
# Some tests read the manual and the library's source.
tar -C "$root" -c --exclude=__pycache__ --exclude='tests/*.cpp' --exclude='tests/*/CMakeLists.txt' --exclude=tests/emulator \
  README.md LICENSE pyproject.toml docs examples compiler/library tests | tar -C "$stage" -x

mapfile -t binaries < <(elf_files)
LD_LIBRARY_PATH=$stage/lib:$libraries ldd "${binaries[@]}" | sed -n 's/.* => \(.*\) (0x.*/\1/p' | sort -u |
  while read -r library; do
    if [[ $library == "$libraries"/* && ! ${library##*/} =~ $from_host ]]; then cp -L "$library" "$stage/lib"; fi
  done
"$root/cmake/check_licenses.sh" "$stage/lib" "$stage/share/doc/Ingot/licenses"

mapfile -t binaries < <(elf_files)
x86_64-conda-linux-gnu-strip --strip-unneeded "${binaries[@]}"
patchelf --set-rpath '$ORIGIN/../lib:/usr/local/cuda/lib64' "${binaries[@]}"
patchelf --set-rpath '$ORIGIN/../../lib:/usr/local/cuda/lib64' "$stage"/python/ingot/*.so

# Several programs hold a copy of LLVM. A dictionary that spans one gains more than a higher level, and sooner.
tar -C "$scratch" --owner=0 --group=0 --sort=name -c ingot |
  xz --threads=0 --x86 --lzma2=preset=2,dict=64MiB >"$scratch/archive"
size=$(stat -c %s "$scratch/archive")
if ((size >= limit)); then
  echo "the bundle takes $size bytes, but must stay under $limit" >&2
  exit 1
fi
mkdir -p "$(dirname "$archive")"
mv "$scratch/archive" "$archive"
echo "$archive ($((size / 1000000)) MB)"
