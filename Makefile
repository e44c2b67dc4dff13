PYTHON ?= python3
BIN := .venv/bin
DEMO_READY := .venv/demo-ready
READY := .venv/ready
EXAMPLES_READY := .venv/examples/ready
S3_SERVER := $(if $(shell command -v minio),,.venv/s3/bin/minio)

.PHONY: demo test types pytest format browser example-packages

demo: $(DEMO_READY)
	@$(BIN)/adversem run examples/labelled_log.jsonl --out runs/demo --replace --config examples/demo.yaml --show 1

test: browser $(READY) $(S3_SERVER) example-packages
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/python -m compileall -q adversem_cli adversem_core adversem_prefect
	$(MAKE) --no-print-directory --jobs 2 types pytest

# Side by side, as mypy uses one core and the first tests mostly wait for their servers.
types:
	$(BIN)/mypy

pytest:
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile --no-loadscope-reorder

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

$(DEMO_READY): pyproject.toml constraints.txt
	@sh scripts/install.sh "$(PYTHON)" .venv --editable '.[explain]'
	@touch $@

$(READY): pyproject.toml constraints.txt
	@sh scripts/install.sh "$(PYTHON)" .venv --editable '.[dev]'
	@touch $@ $(DEMO_READY)

# Ragas and DeepEval, in a folder that only their test puts on the path.
example-packages: $(EXAMPLES_READY)

$(EXAMPLES_READY): tests/judges/example_requirements.txt | $(READY)
	rm -rf $(@D)
	$(BIN)/python -m pip install --quiet --no-deps --no-compile --target $(@D) --requirement $<
	@touch $@

browser:
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null || \
		{ echo "The report's tests need chromium on the path. On Debian: apt install chromium" >&2; exit 1; }

# The tests start a real S3 server: minio from the path, or else from conda-forge.
.venv/s3/bin/minio: | $(READY)
	@conda=$$(command -v micromamba || command -v mamba || command -v conda) || \
		{ echo "The tests need minio, or micromamba, mamba or conda to fetch it." >&2; exit 1; }; \
	"$$conda" create --quiet --yes --prefix "$(CURDIR)/.venv/s3" --override-channels --channel conda-forge minio-server
