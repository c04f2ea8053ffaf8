#!/usr/bin/env bash
# Regenerates the gRPC stubs. With --check, changes nothing and fails if the committed ones differ.
set -euo pipefail
cd "$(dirname "$0")/.."

# Generated code refuses a runtime older than its generator, so an old generator lives in its own environment.
generator=.venv/protoc
if [ ! -e "$generator/ready" ]; then
  python3 -m venv "$generator"
  "$generator/bin/pip" install --quiet grpcio-tools==1.71.0
  touch "$generator/ready"
fi

out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
"$generator/bin/python" -m grpc_tools.protoc -Iproto --python_out="$out" --pyi_out="$out" --grpc_python_out="$out" \
  proto/oversight_protocol/v1/*.proto

for stub in "$out"/oversight_protocol/v1/*; do
  committed="proto/oversight_protocol/v1/$(basename "$stub")"
  if [ "${1:-}" = --check ]; then
    cmp "$stub" "$committed" || { echo "The stubs have drifted: run scripts/stubs.sh" >&2; exit 1; }
  else
    cp "$stub" "$committed"
  fi
done
