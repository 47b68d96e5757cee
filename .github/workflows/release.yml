# A tag such as v1.2.3 publishes that version. Started by hand on a branch, this builds everything and publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    uses: ./.github/workflows/tests.yml

  sdist:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install build twine
      - run: python .ci/link-to-github "$GITHUB_REPOSITORY" "$GITHUB_SHA"
      - run: python -m build --sdist && twine check --strict dist/*
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: ls "dist/swe_tokenizer-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist/*.tar.gz

  # The wheels are built from the sdist, so they have its README and show that it is complete.
  wheels:
    needs: sdist
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest, windows-11-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: sdist
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install 'cibuildwheel==4.*'
      - run: cibuildwheel --output-dir wheelhouse swe_tokenizer-*.tar.gz
      - uses: actions/upload-artifact@v6
        with:
          name: wheels-${{ matrix.os }}
          path: wheelhouse/*.whl

  # Only this job may ask PyPI for a token, and it runs none of the project's code.
  publish:
    if: github.ref_type == 'tag'
    needs: [tests, sdist, wheels]
    runs-on: ubuntu-latest
    timeout-minutes: 15
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
