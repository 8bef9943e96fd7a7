PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
READY := .venv/.installed
PRINT_VERSION := import sys; print(sys.version_info[:2])
# Two test processes share the cores. Threads must not spin as they wait, nor Ray's workers give way to the other.
TWO_AT_ONCE := OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE RAY_worker_niceness=0
# Each of Ray's many workers would otherwise compile the project again, where the environment turns bytecode off.
KEEP_BYTECODE := PYTHONDONTWRITEBYTECODE=

.PHONY: setup demo test lint bench gpu-check

setup: $(READY)

# An existing .venv may be the user's own, so it is installed into and never cleared.
$(READY): pyproject.toml constraints.txt .python-version
	test -e $(BIN)/python || $(PYTHON) -m venv .venv
	@test "$$($(BIN)/python -c '$(PRINT_VERSION)')" = "$$($(PYTHON) -c '$(PRINT_VERSION)')" \
		|| { echo ".venv was not made with $(PYTHON). Move or delete it, and run make again." >&2; exit 1; }
	test -e $(BIN)/pip || $(BIN)/python -m ensurepip --default-pip
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -qq -j 0 -x '/tests?/' .venv/lib >/dev/null 2>&1 || true  # pip would use one core.
	touch $@

demo: $(READY)
	$(BIN)/outfit demo

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

test: lint
	$(TWO_AT_ONCE) $(KEEP_BYTECODE) $(BIN)/pytest -q -n 2 --dist loadgroup

bench: $(READY)
	$(BIN)/python -m benchmarks.table $(WORK) $(OPTIONS)

gpu-check: $(READY)
	HF_HUB_OFFLINE=1 $(BIN)/python -m benchmarks.gpu_check
