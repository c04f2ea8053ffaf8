#!/usr/bin/env bash
# Pins every library of the services' image to its latest release, in services/constraints.txt. It needs uv.
# Run it after changing the dependencies in pyproject.toml. New versions may change scores, and so begin a new season.
set -euo pipefail
cd "$(dirname "$0")/.."

pins=$(echo hatchling | uv pip compile --quiet --no-header --no-annotate --python-version 3.14 \
    --python-platform x86_64-manylinux_2_28 --only-binary :all: --extra dask pyproject.toml -)
printf '# The libraries of the services'"'"' image. scripts/pin-libraries.sh writes this file.\n%s\n' "$pins" >services/constraints.txt
