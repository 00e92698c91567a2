# Programs on PATH win over those that hack/tools.sh installs.
export PATH := $(PATH):$(CURDIR)/.tools/bin
# etcd 3.4 starts on Arm only when asked to.
ifeq ($(shell uname -m),aarch64)
export ETCD_UNSUPPORTED_ARCH := arm64
endif

SERVERS := etcd kube-apiserver kube-controller-manager kubectl
# Tests on real servers wait much of the time, so several of their programs run at once.
TEST_JOBS ?= 3
E2E := $(basename $(notdir $(wildcard e2e/tests/*)))
SOAK_SECONDS ?= 1800
SOAK_SEED ?= 1

.PHONY: help build tools test test-units soak bench bench-edge lint generate demo playground

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build target/debug/flotilla
	cargo build --locked --bins

tools: ## Install etcd and the Kubernetes programs into .tools, unless they are on PATH
	@hack/tools.sh $(SERVERS)

test: tools ## Run all tests, those on real API servers included
	@hack/tools.sh helm prometheus promtool mosquitto mosquitto_passwd mosquitto_pub mosquitto_sub
	cargo build --locked --workspace --bins --tests
	$(MAKE) --jobs=$(TEST_JOBS) --keep-going --output-sync --no-print-directory $(E2E:%=test-%) test-units

test-units:
	cargo test --locked --workspace --no-fail-fast --lib --bins --test api --test interpret

test-%:
	cargo test --locked --workspace --test $*

soak: tools build ## Run the fault test for SOAK_SECONDS, on seeds from SOAK_SEED up
	FLOTILLA_FAULT_SECONDS=$(SOAK_SECONDS) FLOTILLA_FAULT_SEED=$(SOAK_SEED) \
	  cargo test --locked --workspace --test faults -- --nocapture

bench: tools ## Measure what members cost, and draw docs/members.svg
	cargo build --locked --release --bin flotilla
	FLOTILLA_BIN=$(or $(CARGO_TARGET_DIR),target)/release/flotilla cargo run --locked --bin flotilla-bench -- docs/members.svg

bench-edge: tools ## Measure the manager with simulated edge agents, and the real agent; sizes go in BENCH_EDGE
	@hack/tools.sh mosquitto
	$(if $(FLOTILLA_BIN),,cargo build --locked --release --bin flotilla)
	FLOTILLA_BIN=$(or $(FLOTILLA_BIN),$(or $(CARGO_TARGET_DIR),target)/release/flotilla) \
	  cargo run --locked -p flotilla-e2e --example bench-edge -- $(BENCH_EDGE)

lint: ## Check formatting, Rust, shell scripts and the chart
	@hack/tools.sh shellcheck helm
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	shellcheck hack/*.sh .ci/run
	for values in mode=standalone hub.create=true mode=replace,dryRun=true mode=beside \
	  mode=agent,agent.clusterName=member,mqtt.secretName=broker; do \
	  helm lint --quiet --strict charts/flotilla --set image.repository=flotilla,$$values || exit; \
	done

generate: build ## Write the chart's CRDs, rights and schema, and the reference, from the binary
	FLOTILLA_GENERATE=1 cargo test --locked --workspace --test chart generated::

demo: tools build ## Show a hub and two members at work, then stop them
	@cargo run --locked --quiet --bin flotilla-demo

playground: tools build ## Run the demo, then stay up until Ctrl-C
	@cargo run --locked --quiet --bin flotilla-demo -- --stay
