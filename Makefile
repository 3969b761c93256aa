# `make help` prints the comments that start with ##.
.DEFAULT_GOAL := help
.DELETE_ON_ERROR:

# A misspelt variable would otherwise give the demo's report.
KNOWN_VARIABLES := DATASET SCORES KEY MATED OPTIONS PYTHON USE_PYTHON
COMMAND_VARIABLES := $(foreach name,$(.VARIABLES),$(if $(filter command,$(origin $(name))),$(name)))
ifneq ($(filter-out $(KNOWN_VARIABLES),$(COMMAND_VARIABLES)),)
$(error Unknown variable $(filter-out $(KNOWN_VARIABLES),$(COMMAND_VARIABLES)). The variables are $(KNOWN_VARIABLES))
endif

PYTHON ?= python3
UV := uv==0.14.*

# USE_PYTHON names an environment that is set up already. That of environment.yml is found by itself.
USE_PYTHON ?= $(if $(wildcard $(CONDA_PREFIX)/bin/evtlib),$(CONDA_PREFIX)/bin/python)
PY := "$(or $(USE_PYTHON),.venv/bin/python)"
READY := $(if $(USE_PYTHON),,.venv/.ready)

# Paths reach the recipes through the environment, unexpanded, so that any character is safe.
override SCORES := $(value SCORES)
override DATASET := $(value DATASET)
override KEY := $(value KEY)
override MATED := $(value MATED)
export SCORES DATASET KEY MATED

ifneq ($(and $(SCORES),$(DATASET)),)
$(error Give SCORES or DATASET, not both)
endif
ifneq ($(if $(SCORES),,$(filter KEY MATED,$(COMMAND_VARIABLES))),)
$(error KEY and MATED go with SCORES. A dataset names them in its evaluation.toml)
endif

EXAMPLE = demo
case forensic_case: EXAMPLE = demo-case
compare compare_systems: EXAMPLE = demo-compare
FILES = $(if $(KEY),--key="$$KEY") $(if $(MATED),--mated="$$MATED") "$$SCORES"
INPUT = $(if $(SCORES),$(FILES),"data/$${DATASET:-$(EXAMPLE)}/evaluation.toml") $(OPTIONS)
PROJECT_OPTIONS := --notebooks notebooks --work .work
STAGES := $(basename $(notdir $(wildcard notebooks/*.ipynb)))

# The examples' scores are simulated when they are first needed.
DEMO := data/demo/scores.parquet
CASE := data/demo-case/scores.parquet
VERSIONS := data/demo-compare/scores.parquet
EXAMPLES := $(DEMO) $(CASE) $(VERSIONS)
simulated = $(if $(SCORES),,$(filter data/$(or $(DATASET),$(1))/%,$(EXAMPLES)))

.PHONY: help report reports audit case plan compare validate lab setup test test-lowest lint bench release lock clean
.PHONY: $(STAGES)

## Targets:
report: $(READY) $(call simulated,demo) ## archive a report in reports/
	@$(PY) -m evtlib run $(PROJECT_OPTIONS) $(INPUT)

reports: $(READY) $(addsuffix scores.parquet,$(wildcard $(dir $(EXAMPLES)))) ## make the report of every dataset and case in data/
	@failed=; for settings in data/*/evaluation.toml; do \
		echo "$$settings" >&2; \
		job=run; for table in case compare; do \
			tr -d '\000' < "$$settings" | grep -aq "^ *\[$$table\]" && job=$$table; \
		done; \
		$(PY) -m evtlib $$job $(PROJECT_OPTIONS) "$$settings" $(OPTIONS); \
		case $$? in 0|3|4) ;; *) failed="$$failed $$settings";; esac; \
	done; \
	[ -z "$$failed" ] || { echo "No report for:$$failed" >&2; exit 1; }

audit: $(READY) $(call simulated,demo) ## show how the scores are read and understood
	@$(PY) -m evtlib audit $(INPUT)

case: $(READY) $(call simulated,demo-case) ## archive a report on a forensic case
	@$(PY) -m evtlib case $(PROJECT_OPTIONS) $(INPUT)

plan: $(READY) $(call simulated,demo) ## archive a report on the test size needed
	@$(PY) -m evtlib plan $(PROJECT_OPTIONS) $(INPUT)

compare: $(READY) $(call simulated,demo-compare) ## archive a comparison of several matchers
	@$(PY) -m evtlib compare $(PROJECT_OPTIONS) $(INPUT)

validate: $(READY) $(call simulated,demo) ## archive a validation of likelihood ratios
	@$(PY) -m evtlib validate $(PROJECT_OPTIONS) $(INPUT)

lab: $(READY) $(call simulated,demo) ## open the notebooks in JupyterLab
	@$(PY) -m evtlib lab $(PROJECT_OPTIONS) $(INPUT)

$(filter-out forensic_case compare_systems,$(STAGES)): $(READY) $(call simulated,demo)
forensic_case: $(READY) $(call simulated,demo-case)
compare_systems: $(READY) $(call simulated,demo-compare)
$(STAGES):
	@$(PY) -m evtlib stage $(PROJECT_OPTIONS) $@ $(INPUT)

setup: $(READY) ## set up .venv; the other targets do so when needed

test: $(READY) $(EXAMPLES) ## run the tests, and the notebooks on the examples
	OPENBLAS_NUM_THREADS=1 $(PY) -m pytest --numprocesses 2 --dist loadfile
	$(PY) -m pytest --nbval-lax --nbval-current-env notebooks

test-lowest: .venv/bin/uv $(DEMO) $(CASE) ## make reports with the lowest direct versions in pyproject.toml
	.venv/bin/uv venv --quiet --clear --python .venv .work/lowest
	.venv/bin/uv pip install --quiet --python .work/lowest --resolution lowest-direct --editable .
	.work/lowest/bin/evtlib run data/demo/evaluation.toml --out .work/lowest/reports
	.work/lowest/bin/evtlib case data/demo-case/evaluation.toml --out .work/lowest/reports

lint: $(READY) ## check the style, the types and the order of the packages
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(PY) -c 'from importlinter.cli import lint_imports_command as run; run()'

bench: $(READY) ## time evtlib beside its peers
	$(PY) -m benchmarks $(OPTIONS)

release: $(READY) ## record this version's source digests and test archives
	$(PY) -m evtlib.archive.releases $(OPTIONS)
	$(PY) tests/archive/formats/create_archives.py
	EVTLIB_RELEASE=1 $(PY) -m pytest tests/archive/formats

lock: .venv/bin/uv ## update requirements.lock from pyproject.toml
	.venv/bin/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--generate-hashes --no-header --no-annotate --output-file requirements.lock $(OPTIONS)

clean: ## delete the cached stages; reports are kept
	rm -rf .work/cache .work/datasets

help: ## show this list
	@awk -F ':.*## |^## ?' '/^##/ {print $$2} /^[a-z-]+:.*## / {printf "  %-16s%s\n", $$1, $$2}' Makefile

##
## A notebook's name, such as 02_rgev, runs it and those that it needs, and archives nothing.
##
## The data, which by default are the simulated example:
##   DATASET=name    read data/name/evaluation.toml
##   SCORES=file     read any score file, with KEY=file or MATED=file if there is a second
##   OPTIONS=...     options of the evtlib command, such as OPTIONS="--language ru"

.venv/bin/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"evtlib needs Python 3.11 or later: name one, as in make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check "$(UV)"

# Without compiled bytecode every kernel would start much more slowly.
.venv/.ready: pyproject.toml requirements.lock | .venv/bin/uv
	.venv/bin/uv pip install --quiet --python .venv --compile-bytecode --require-hashes -r requirements.lock
	.venv/bin/uv pip install --quiet --python .venv --no-deps --editable .
	.venv/bin/python -m compileall -q evtlib
	@touch $@

$(EXAMPLES): evtlib/simulate.py | $(READY)
	@$(PY) -m evtlib.simulate $@ $(if $(filter $(VERSIONS),$@),--versions)
