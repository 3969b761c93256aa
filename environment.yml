# conda env create -f environment.yml && conda activate evtlib && make report
name: evtlib
channels:
  - conda-forge
dependencies:
  - python=3.11
  - make
  - pip
  - pip:
      - -e .[dask,test]  # the list of packages is in pyproject.toml
