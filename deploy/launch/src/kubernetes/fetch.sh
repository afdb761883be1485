#!/bin/sh
# Copies each role's volume into run/, once the Jobs have ended.
# Any arguments, such as --namespace NAME, are passed to kubectl.
set -eu
cd "$(dirname "$0")"
umask 077
trap 'kubectl "$@" delete --ignore-not-found --filename readers.yaml' EXIT
kubectl "$@" create --filename readers.yaml
kubectl "$@" wait --for condition=Ready --timeout 10m --filename readers.yaml
while read -r claim folder; do
    mkdir -p "run/$folder"
    kubectl "$@" exec "$claim-reader" -- tar -c -C /output --exclude lost+found . </dev/null >run/volume.tar
    tar -x -f run/volume.tar -C "run/$folder"
    rm run/volume.tar
done <<'VOLUMES'
