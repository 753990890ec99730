#!/usr/bin/env bash
# Trains on several GPUs, or CPU processes. Reads NNODES, NODE_RANK, MASTER_ADDR, PORT and PYTHON.
: "${2:?usage: dist_train.sh CONFIG GPUS [arguments of mpp train]}"
exec bash "$(dirname "$0")/torchrun.sh" "$2" train "$1" "${@:3}"
