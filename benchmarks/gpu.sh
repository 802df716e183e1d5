#!/usr/bin/env bash
# On a machine with a GPU: parity first, then the backbone and whole runs against MMAction2.
#   benchmarks/gpu.sh LISTS VIDEO [options of runs.py]
# Batches of 4, since MMAction2 needs 13 GB a clip in fp32.
set -euo pipefail
python -c "import torch; print(torch.cuda.get_device_name(), 'torch', torch.__version__)"
OMP_NUM_THREADS=2 python -m pytest -q --numprocesses 8 -k cuda
python benchmarks/backbone.py --device cuda --precision bf16 --batch 4 --repeats 10
python benchmarks/runs.py --batch 4 "$@"
