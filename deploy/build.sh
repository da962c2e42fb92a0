#!/bin/sh
# build.sh VERSION FILE builds the static binary for GOOS and GOARCH. The image and the
# release archives both use it. Time zones are built in, for systems that have none.
set -eu
CGO_ENABLED=0 go build -trimpath -tags timetzdata -o "$2" \
  -ldflags "-s -w -X github.com/datacall/datacall/worker.release=$1" ./cmd/datacall
