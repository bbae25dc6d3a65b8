# conda env create -f environment.yml && conda activate clutrr && pip install --no-deps -e .
name: clutrr
channels: [conda-forge, nodefaults]
dependencies:
  - python>=3.11
  - pip
  - charset-normalizer>=3.3
  - filelock>=3.13
  - ipykernel>=6.17
  - ipython>=7.34
  - ipywidgets>=7.7
  - joblib>=1.5
  - jupyter_client>=7.4
  - jupyterlab>=4.2
  - lazy-loader>=0.4
  - matplotlib-base>=3.9
  - nbclient>=0.10
  - nbformat>=5.10
  - nbval>=0.11
  - networkx>=3.3
  - numpy>=1.26
  - openpyxl>=3.1
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=10.3
  - plotly>=6.0
  - pooch>=1.8
  - psutil>=5.9
  - pyarrow>=15.0
  - requests>=2.32
  - scipy>=1.13
  - seaborn-base>=0.13
  - pytorch>=2.6
  - pytorch_geometric>=2.7
  - tqdm>=4.66
  - transformers>=5.5
