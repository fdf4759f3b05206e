# Checks that take seconds and need only sh and git. `.ci/run` is the full set.
image: buildpack-deps:bookworm-scm
timeout: 5
steps:
  - name: no conflict markers or stray white space
    run: git diff --check "$(git hash-object -t tree /dev/null)" HEAD -- . ':!LICENSE' ':!*.snap'
  - name: the README links to every page of the manual
    run: |
      for page in docs/*.md; do
        grep -qF "($page)" README.md || { echo "README.md lacks $page"; exit 1; }
      done
