PYTHON ?= python3
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(CURDIR)/.tools/bin:$(PATH)

TOXIPROXY := .tools/bin/toxiproxy-server
GO_EXAMPLE := examples/stripe-go/build/renewals
JAVA_EXAMPLE := examples/stripe-java/target/.built
NODE_MODULES := examples/stripe-node/node_modules/.installed

.PHONY: demo test test-all dependencies lint constraints clean

demo: $(VENV)/.runtime
	@$(VENV)/bin/indoubt demo

# Most tests wait on a service, so there are more workers than cores.
test: $(VENV)/.dev dependencies
	$(VENV)/bin/pytest -n 5 --sample

test-all: $(VENV)/.dev dependencies
	$(VENV)/bin/pytest -n 5

# Fetched ahead, as the gate refuses a registry during a run. Tests whose toolchain is absent or too old are skipped.
dependencies:
	@if command -v npm >/dev/null; then $(MAKE) -s $(NODE_MODULES); fi
	@if go list -f '{{context.ReleaseTags}}' runtime 2>/dev/null | grep -qw go1.27; then $(MAKE) -s $(GO_EXAMPLE) $(TOXIPROXY); fi
	@if mvn --batch-mode --version 2>/dev/null | grep -qE 'Apache Maven (3\.[1-9][0-9]|[4-9])\.' \
		&& javac --release 25 -version >/dev/null 2>&1; then $(MAKE) -s $(JAVA_EXAMPLE); fi

lint: $(VENV)/.dev
	ci/lint

constraints: $(VENV)/.dev
	$(VENV)/bin/uv pip compile --quiet --universal --python-version 3.15 --all-extras --upgrade \
		--no-header --no-annotate pyproject.toml -o constraints.txt

clean:
	rm -rf $(VENV) $(TOXIPROXY) $(dir $(GO_EXAMPLE) $(JAVA_EXAMPLE) $(NODE_MODULES))

%/node_modules/.installed: %/package.json
	cd $* && npm install --no-save --ignore-scripts --no-audit --no-fund
	@touch $@

$(GO_EXAMPLE): $(wildcard examples/stripe-go/*.go examples/stripe-go/go.*)
	cd examples/stripe-go && go build -o build/renewals .
	@touch $@

$(JAVA_EXAMPLE): examples/stripe-java/pom.xml $(wildcard examples/stripe-java/src/main/java/*.java)
	rm -rf $(@D)
	cd examples/stripe-java && mvn --batch-mode --quiet
	@touch $@

$(TOXIPROXY):
	CGO_ENABLED=0 GOBIN="$(CURDIR)/$(@D)" go install github.com/Shopify/toxiproxy/v2/cmd/server@v2.13.0
	mv $(@D)/server $@

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "indoubt needs Python 3.15 or later: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml constraints.txt | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ $(VENV)/.runtime
