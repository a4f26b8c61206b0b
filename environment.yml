# `make env` builds this into .conda/. `make env CUDA=1` swaps pytorch-cpu for pytorch-gpu.
name: selfreport
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pytorch-cpu=2.13.0
  - transformers=5.17.0
  - jupyterlab=4.6.4
  - ipykernel
  - ipywidgets=8.1.9
  - papermill=2.7.0
  - quarto=1.9.38
  - pandas=3.0.6
  - seaborn=0.13.2
  - statsmodels=0.15.0
  - scikit-learn
  - pyarrow
  - openpyxl
  - pooch
  - typer
  - tqdm
  - psutil
  - accelerate
  - pytest
  - hypothesis
  - ruff
  - mypy
