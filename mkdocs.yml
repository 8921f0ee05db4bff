# The manual as a site. scripts/site builds it.
site_name: psyforge
site_description: Simulate neural and cognitive models, and fit them to data
site_dir: target/site
exclude_docs: |
  /site/*
  !/site/*.css
watch: [python/psyforge, CHANGELOG.md, CONTRIBUTING.md, examples]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  icon:
    logo: material/chart-bell-curve
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
extra_css: [site/manual.css]

hooks: [docs/site/outside_files.py, docs/site/github_markdown.py]
plugins:
  - search:
      # Also splits paths and names such as decision.non_decision_time.
      separator: '[\s\-._,()`]+'
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            extensions: [docs/site/keyword_options.py]
            filters: ["!^_", "^__call__$"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            docstring_section_style: list
            separate_signature: true
            line_length: 90
            show_bases: false
            show_overloads: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

nav:
  - Home: index.md
  - Guides:
      - Start:
          - guides/installing.md
          - Tutorial: guides/tutorial.md
          - guides/notebooks.md
          - Example data: examples.md
      - Build a model:
          - guides/models.md
          - guides/decision-models.md
          - guides/own-components.md
          - guides/scheduling.md
          - guides/control.md
          - guides/learning.md
      - Simulate it:
          - guides/simulating.md
          - guides/traces.md
          - guides/long-jobs.md
      - Fit it to data:
          - guides/fitting.md
          - guides/sampling.md
          - guides/formulas.md
          - guides/trials.md
          - guides/pictures.md
          - guides/comparing.md
          - guides/densities.md
      - Bring your work:
          - guides/psyneulink.md
          - guides/other-packages.md
  - Reference:
      - Interfaces:
          - reference/api.md
          - reference/python.md
          - The command: reference/cli.md
          - reference/rust.md
      - Models:
          - Components: reference/components.md
          - reference/model-file.md
          - reference/expressions.md
          - reference/decision-functions.md
          - reference/scheduling.md
          - reference/control.md
          - reference/mdf.md
          - reference/psyneulink.md
          - reference/differences.md
      - Fits:
          - reference/fitting.md
          - reference/sampling.md
          - reference/files.md
      - Computing:
          - reference/devices.md
          - reference/sycl.md
          - reference/randomness.md
          - reference/numbers.md
          - reference/limits.md
      - Words and works:
          - glossary.md
          - reference/sources.md
  - Internals:
      - Evidence:
          - internals/agreement.md
          - internals/performance.md
      - How it works:
          - internals/architecture.md
          - internals/kernels.md
          - internals/sycl.md
          - internals/optimisers.md
          - internals/checkpoints.md
          - contributing.md
  - Changelog: changelog.md
