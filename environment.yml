# For a GPU machine. From this directory: micromamba create -f environment.yml
# torch comes from pip: its Linux wheels carry their own CUDA libraries.
name: advlab
channels:
  - conda-forge
dependencies:
  - python=3.15
  - cxx-compiler  # numexpr, which robustness needs, has no wheel for this Python
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[lab,grader]
      - robustness  # the end of lesson 03 compares with it
