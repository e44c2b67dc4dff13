#!/bin/sh
# Sets up an environment with the pinned versions. Models are found, or downloaded, when first used.
#   sh scripts/install.sh PYTHON FOLDER WHAT_PIP_INSTALLS...
set -eu
usage="Usage: sh scripts/install.sh python3 .venv '.[s3]'"
: "${3:?$usage}"
python=$1 venv=$2
shift 2
log=$venv/install.log
constraints=$(dirname "$0")/../constraints.txt

if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "AdvERSEM needs Python 3.11 or newer. Name one: make demo PYTHON=python3.12" >&2
    exit 1
fi
echo "Setting up $venv, which takes a few minutes the first time. Details go to $log."
"$python" -m venv "$venv"

pip_install() {
    "$venv/bin/python" -m pip install --constraint "$constraints" "$@"
}

# On Linux the usual torch brings several GB of CUDA. pip may already know where the CPU build is;
# if not, uv does.
install_cpu_torch() {
    torch=$(grep '^torch==' "$constraints")
    pip_install "$torch+cpu" && return
    pip_install uv &&
        "$venv/bin/uv" pip install --python "$venv/bin/python" --torch-backend cpu "$torch"
}

install() {
    if [ "$(uname)" = Linux ] && ! nvidia-smi -L; then
        install_cpu_torch || echo "No CPU build of torch was to be had; using the usual one."
    fi
    pip_install "$@"
}

if ! install "$@" >"$log" 2>&1; then
    tail -n 20 "$log" >&2
    echo "The install failed. All of its output is in $log." >&2
    exit 1
fi
