# Every target sets up the environment first. Paths stay relative, so the checkout's own path may hold spaces.
PROFILE ?= laptop
export PROFILE CUDA INSTALLER

RUN := scripts/run
PIPELINE := $(RUN) python -m selfreport.pipeline
FRESHLY := $(if $(filter-out 0 no false,$(FRESH)),--fresh)

.DEFAULT_GOAL := help
.PHONY: help env reproduce paper verify lab test lint bench records train judge

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1|/p' Makefile | awk -F '|' '{ printf "  make %-10s %s\n", $$1, $$2 }'

env: ## Build .conda/ from environment.yml; CUDA=1 chooses PyTorch for NVIDIA GPUs
	@scripts/environment

reproduce: env ## Run every notebook and write the paper; PROFILE=smoke, laptop, full or a file; FRESH=1 ignores stored records
	$(PIPELINE) reproduce --profile "$$PROFILE" $(FRESHLY)

paper: env ## Render the paper again from the last run of PROFILE, after a change to its prose
	$(PIPELINE) paper --profile "$$PROFILE"

verify: env ## Like reproduce, but replay a sample of every model's records
	$(PIPELINE) verify --profile "$$PROFILE" $(FRESHLY)

lab: env ## Open the notebooks in JupyterLab
	$(RUN) jupyter lab --notebook-dir=. --LabApp.default_url=/lab/tree/notebooks $(if $(filter 0,$(shell id -u)),--allow-root)

test: env ## Run the tests
	OMP_NUM_THREADS=1 $(RUN) pytest --numprocesses 2 --dist loadfile

lint: env ## Check style, types and imports
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

bench: env ## Time the trial engine against a plain nnsight loop and batched hooks; FULL=1 runs the baselines in full
	$(RUN) python tests/benchmarks/run.py $(if $(filter-out 0 no false,$(FULL)),--full)

records: env ## Run the reference panel, and move the records that it used to data/records/
	$(PIPELINE) records $(FRESHLY)

train: env ## Run the experiments that train a model
	$(RUN) python -m selfreport.studies.injection.training

judge: env ## Train the built-in denial judge
	$(RUN) python -m selfreport.studies.denial.training
