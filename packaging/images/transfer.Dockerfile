# The static transfer helper and nothing else. As an init container, it copies itself into a run's pod.
FROM scratch
COPY nodewell-transfer /usr/bin/nodewell-transfer
USER 65532:65532
ENTRYPOINT ["/usr/bin/nodewell-transfer"]
CMD ["--help"]
