# From the top of the repository:
#   docker build -f deploy/Dockerfile --build-arg VERSION=v1.2.3 -t datacall .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH sh deploy/build.sh "$VERSION" /out/datacall

# The image has no Postgres, so it runs every command but demo and dev.
FROM alpine:3.22
COPY --from=build /out/datacall /usr/local/bin/datacall
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 8470
ENTRYPOINT ["datacall"]
CMD ["worker"]
