#!/usr/bin/env bash
# Writes the protocol's descriptor and type stubs, into the given folder or the package itself.
set -euo pipefail
cd "$(dirname "$0")"
out=${1:-src}
mkdir -p "$out/sepset/v1"
python -m grpc_tools.protoc -I ../proto/wire --pyi_out="$out" \
    --descriptor_set_out="$out/sepset/v1/external.binpb" sepset/v1/external.proto
