inputs:
  REQUIREMENTS: {default: requirements.txt}
steps:
  - name: make a virtualenv
    run: |
      python -m venv .venv
      .venv/bin/pip install --cache-dir=.cache/pip --requirement "$REQUIREMENTS"
      echo "PATH=$PWD/.venv/bin:$PATH" >> "$NODEWELL_RUN_ENV"
