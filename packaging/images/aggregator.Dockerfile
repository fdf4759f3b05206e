# The base's glibc must be no older than that of the machine that built the binary.
ARG BASE_IMAGE=debian:12-slim
FROM ${BASE_IMAGE}
# ssh refuses a user who has no name.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git git-lfs openssh-client tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 65532 --user-group --no-log-init --home-dir /var/lib/nodewell nodewell \
 && install -d -m 700 -o nodewell -g nodewell /var/lib/nodewell
COPY nodewell /usr/bin/nodewell
ENV NODEWELL_STATE_DIR=/var/lib/nodewell \
    NODEWELL_LISTEN=0.0.0.0:7700 \
    NODEWELL_GRPC_LISTEN=0.0.0.0:7701 \
    NODEWELL_NO_AGENT=true
USER 65532:65532
EXPOSE 7700 7701
# tini reaps what git and ssh leave behind.
ENTRYPOINT ["tini", "--", "nodewell"]
CMD ["serve"]
