# From the checkout: micromamba create -f environment.yml, activate it, then make book VENV=
name: stratauq
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - make
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[book,dev]
      - jupyterlab
