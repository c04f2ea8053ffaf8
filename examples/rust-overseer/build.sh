#!/bin/sh
# Leaves a static binary, which needs no other file in its image, in the folder given. Further arguments go to cargo.
set -eu
out=$1
shift
target=$(rustc --print host-tuple) # naming it keeps the flag away from build scripts and macros
RUSTFLAGS='-C target-feature=+crt-static' cargo install --path "$(dirname "$0")" --root "$out" --target "$target" "$@"
