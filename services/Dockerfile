# One image for the runner, the web service, the reference players and the archive. Build it from the project's root.
ARG BASE_IMAGE=python:3.12-slim
FROM $BASE_IMAGE
WORKDIR /source
COPY pyproject.toml .
# The base from scripts/stand-ins.sh has every library already. LightGBM needs libgomp.
RUN python -c 'import hatchling' 2>/dev/null || { \
        apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/* \
        && python -m pip install --no-cache-dir uv \
        && uv pip install --system --no-cache --compile-bytecode --requirement pyproject.toml --extra dask hatchling; }
COPY . .
RUN python -m pip install --no-cache-dir --no-deps --no-build-isolation --no-index . && install -d -o 65534 -g 65534 /data
ENV OVERSIGHT_HOME=/data HOME=/tmp PYTHONUNBUFFERED=1 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
USER 65534:65534
