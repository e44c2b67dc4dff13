PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: demo test format

demo: $(READY)
	@$(BIN)/adversem run --out runs/demo

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest -q

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

$(READY): pyproject.toml constraints.txt
	@sh scripts/install.sh "$(PYTHON)"
	@touch $@
