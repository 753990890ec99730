#!/usr/bin/env bash
# Tests on several GPUs, or CPU processes. Reads NNODES, NODE_RANK, MASTER_ADDR, PORT and PYTHON.
: "${3:?usage: dist_test.sh CONFIG CHECKPOINT GPUS [arguments of mpp test]}"
exec bash "$(dirname "$0")/torchrun.sh" "$3" test "$1" "$2" "${@:4}"
