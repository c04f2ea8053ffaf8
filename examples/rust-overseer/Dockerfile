# From the repository's root: docker build -t rust-overseer -f examples/rust-overseer/Dockerfile .
FROM rust:1.100-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends protobuf-compiler
COPY proto /source/proto
COPY examples/rust-overseer /source/examples/rust-overseer
RUN /source/examples/rust-overseer/build.sh /out

FROM scratch
COPY --from=build /out/bin/rust-overseer /
CMD ["/rust-overseer"]
