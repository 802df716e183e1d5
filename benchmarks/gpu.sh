#!/usr/bin/env bash
# On a machine with a GPU: parity first, then the backbone and whole runs against MMAction2.
#   benchmarks/gpu.sh LISTS VIDEO [options of runs.py]
set -euo pipefail
python -c "import torch; print(torch.cuda.get_device_name(), 'torch', torch.__version__)"
OMP_NUM_THREADS=2 python -m pytest -q --numprocesses 8 -k cuda
python benchmarks/backbone.py --device cuda --precision bf16 --batch 8 --repeats 10
python benchmarks/runs.py "$@"
