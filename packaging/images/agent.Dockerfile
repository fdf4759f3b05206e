# The static agent and nothing else. build.sh supplies the file.
FROM scratch
COPY nodewell-agent-static /usr/bin/nodewell-agent
ENV PATH=/usr/bin
USER 65532:65532
ENTRYPOINT ["nodewell-agent"]
CMD ["--help"]
