# The NVML dump, and the glibc that NVIDIA's library needs. NVIDIA's runtime brings the library.
ARG BASE_IMAGE=debian:12-slim
FROM ${BASE_IMAGE}
COPY nodewell-nvml-dump /usr/bin/nodewell-nvml-dump
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=utility
USER 65532:65532
ENTRYPOINT ["nodewell-nvml-dump"]
CMD ["--help"]
