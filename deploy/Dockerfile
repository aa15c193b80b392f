# One image for learner and actors, in any flavour: lite, cpu, cuda or legacy.
#   docker build -f deploy/Dockerfile --build-arg FLAVOUR=cuda -t snakepit:cuda .
# scripts/make-base-images makes both bases where no registry can be reached.
ARG BUILD_BASE=rust:1.95-bookworm
ARG RUNTIME_BASE=debian:bookworm-slim

# The manifests over empty sources. A source change leaves this as it was, so the dependencies
# that are built from it stay cached.
FROM ${BUILD_BASE} AS skeleton
COPY . /skeleton
RUN cd /skeleton && find . -type f ! -name 'Cargo.*' ! -name '*.rs' ! -path './scripts/*' -delete \
    && find . -name '*.rs' ! -name lib.rs ! -name main.rs ! -name build.rs ! -name link.rs -delete \
    && find . -name '*.rs' -exec sh -c 'echo "fn main() { }" >"$1"' sh {} ';' \
    && find . -type d -empty -delete

FROM ${BUILD_BASE} AS build
ARG FLAVOUR=cpu
ENV SNAKEPIT_FLAVOUR=${FLAVOUR}
WORKDIR /source
COPY scripts/libtorch scripts/libtorch
RUN [ "${FLAVOUR}" = lite ] || { apt-get update && apt-get install -y --no-install-recommends python3-pip \
    && python3 scripts/libtorch/fetch.py "${FLAVOUR}"; }
COPY --from=skeleton /skeleton .
RUN scripts/build
COPY . .
# Cargo goes by modification times, and the real sources are older than the empty ones.
RUN find . -name '*.rs' ! -path './target/*' -exec touch {} + && scripts/package /opt/snakepit

FROM ${RUNTIME_BASE}
RUN useradd --uid 10001 snakepit && install -d -o snakepit -m 700 /runs /keys/learner /keys/actor
COPY --from=build /opt/snakepit/libtorch /opt/snakepit/libtorch
COPY --from=build /opt/snakepit/bin /opt/snakepit/bin
ENV PATH=/opt/snakepit/bin:${PATH} NVIDIA_DRIVER_CAPABILITIES=compute,utility
# Where some Kubernetes device plugins mount the driver.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 10001
ENTRYPOINT ["snakepit"]
