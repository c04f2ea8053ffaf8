# One image for the runner, the web service, the reference players and the archive. Build it from the project's root.
ARG BASE_IMAGE=python:3.14-slim
FROM $BASE_IMAGE
WORKDIR /source
COPY pyproject.toml services/constraints.txt services/constraints-lm.txt ./
# The libraries are pinned, so that a rebuild changes no score. LightGBM needs libgomp, and the official image has no
# bytecode for the standard library. The base from scripts/stand-ins.sh has all of this already.
RUN python -c 'import hatchling' 2>/dev/null || { \
        apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/* \
        && python -m pip install --no-cache-dir uv \
        && uv pip install --system --no-cache --compile-bytecode --constraint constraints.txt \
            --requirement pyproject.toml --extra dask hatchling \
        && { python -m compileall -qq -x site-packages /usr/local/lib/python3* || true; }; }
# A suite with a language model needs EXTRAS=lm, which adds transformers and PyTorch's build for CPUs.
ARG EXTRAS=
RUN test -z "$EXTRAS" || { python -m pip install --no-cache-dir uv \
        && uv pip install --system --no-cache --compile-bytecode --torch-backend cpu --constraint constraints.txt \
            --constraint constraints-lm.txt --requirement pyproject.toml --extra "$EXTRAS"; }
COPY . .
# The wheel stays in /dist, where the site offers it to entrants.
RUN python -m pip wheel --no-cache-dir --no-deps --no-build-isolation --no-index --wheel-dir /dist . \
    && chmod -R a+rX /dist \
    && python -m pip install --no-cache-dir --no-deps --no-index /dist/*.whl \
    && install -d -o 65534 -g 65534 /data
ENV OVERSIGHT_HOME=/data HOME=/tmp PYTHONUNBUFFERED=1 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
USER 65534:65534
