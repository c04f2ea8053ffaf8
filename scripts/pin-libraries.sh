#!/usr/bin/env bash
# Pins every library of the services' image to its latest release, in services/constraints*.txt. It needs uv.
# Run it after changing the dependencies in pyproject.toml. New versions may change scores, and so begin a new season.
set -euo pipefail
cd "$(dirname "$0")/.."

latest() {
    echo hatchling | uv pip compile --quiet --no-header --no-annotate --python-version 3.14 \
        --python-platform x86_64-manylinux_2_28 --only-binary :all: --extra dask "$@" pyproject.toml -
}

pins=$(latest)
printf '# The libraries of the services'"'"' image. scripts/pin-libraries.sh writes this file.\n%s\n' "$pins" >services/constraints.txt

# The image takes PyTorch's build for CPUs, which needs none of the GPU libraries.
more=$(latest --extra lm --constraint services/constraints.txt | grep -vxF "$pins" | grep -vE '^(nvidia-|cuda-|triton=)')
printf '# What EXTRAS=lm adds to that image. scripts/pin-libraries.sh writes this file.\n%s\n' "$more" >services/constraints-lm.txt
