PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: quickstart test gpu lint zoo

quickstart: $(VENV)/.installed
	$(BIN)/mpp train mpp/pretrain_demo --work-dir work_dirs/quickstart --resume
	$(BIN)/mpp train mpp/finetune_demo --work-dir work_dirs/quickstart_classifier --resume \
		--init work_dirs/quickstart/epoch_10.pth --no-validate
	$(BIN)/mpp test mpp/finetune_demo work_dirs/quickstart_classifier/epoch_2.pth \
		--work-dir work_dirs/quickstart_classifier
	@echo "Done. That is the accuracy on unseen synthetic shapes."
	@echo "Open work_dirs/quickstart/reconstruction.png to see hidden patches put back."

test: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

gpu: $(VENV)/.installed-dev
	$(BIN)/python -c "import sys, torch; sys.exit(0 if torch.cuda.is_available() else 'No CUDA GPU here.')"
	$(BIN)/pytest -k gpu  # the marked tests, and the searches in Triton
	$(BIN)/python tools/benchmark.py $(BASELINE) $(if $(BASELINE),--compile) \
		--device cuda --precision bf16 --batch 128

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

zoo: $(VENV)/.installed
	$(BIN)/python tools/update_zoo.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml setup.py | $(BIN)/python
	$(BIN)/pip install --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml setup.py | $(BIN)/python
	$(BIN)/pip install --editable ".[dev]"
	touch $@ $(VENV)/.installed
