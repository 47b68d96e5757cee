name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install -e '.[dev,docs]'
      - run: ruff check . && ruff format --check . && mypy
      - run: mkdocs build --strict

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
        extras: [test]
        include:
          - { os: ubuntu-latest, python: "3.12", extras: "finetune,gguf,parquet,test" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install -e ".[$EXTRAS]"
        env:
          EXTRAS: ${{ matrix.extras }}
      - name: Check that the C matcher was built, since the install succeeds without it
        run: python -c 'import swe_tokenizer.matcher._native'
      - run: pytest -n auto
        env:
          CI: "false" # The reference data is not here, so the tests that need it must skip rather than fail.
          PYTHONUTF8: "1" # for the tests' own files and pipes on Windows
