site_name: swe-tokenizer
site_description: Japanese Sub-Word Encoding as a Hugging Face tokenizer
repo_url: !ENV [REPOSITORY_URL, null]
edit_uri: ""
hooks: [docs/site.py]
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false # so that the pages fetch nothing from elsewhere
  features: [content.code.copy, navigation.sections, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            extensions: [docs/docstrings.py]
            filters: ["!^_", "!^swe_"]
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

validation:
  anchors: warn
  unrecognized_links: warn

not_in_nav: /repository/

nav:
  - Overview: index.md
  - 日本語: repository/README.ja.md
  - Tutorial: tutorial.md
  - Choosing:
      - Vocabularies: vocabularies.md
      - Seeing the tokens: viewing.md
      - Benchmarks: benchmarks.md
  - An existing model:
      - Adapting in one command: adapting.md
      - Grafting: grafting.md
      - Fine-tuning: fine-tuning.md
      - A model that has SWE: migrating.md
  - A new model:
      - Tokenizer classes: tokenizers.md
      - Corpora: corpora.md
      - Training a vocabulary: training.md
  - Sharing:
      - Saving and loading: saving.md
      - Converting to tokenizer.json: repository/conversion/README.md
      - The Hub: hub.md
      - Serving: serving.md
  - Reference:
      - Glossary: glossary.md
      - API and commands: api.md
      - The encoder: reference/encoder.md
      - The classes: reference/classes.md
      - Models: reference/models.md
      - Corpora and vocabularies: reference/tools.md
      - Rules: rules.md
      - Formats: formats.md
  - Help:
      - Troubleshooting: troubleshooting.md
      - Changelog: repository/CHANGELOG.md
  - This code:
      - Contributing: repository/CONTRIBUTING.md
      - Developing: developing.md
