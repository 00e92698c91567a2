# Programs on PATH win over those that hack/tools.sh installs.
export PATH := $(PATH):$(CURDIR)/.tools/bin
# etcd 3.4 starts on Arm only when asked to.
ifeq ($(shell uname -m),aarch64)
export ETCD_UNSUPPORTED_ARCH := arm64
endif

SERVERS := etcd kube-apiserver kube-controller-manager kubectl
# Tests on real servers wait much of the time, so several of their programs run at once.
TEST_JOBS ?= 3
# The longest start first, so that none of them is left to run alone at the end.
LONGEST := faults rollouts safety rendering
E2E := $(LONGEST) $(filter-out $(LONGEST),$(basename $(notdir $(wildcard e2e/tests/*))))
SOAK_SECONDS ?= 1800
SOAK_SEED ?= 1
IMAGE_ARCHIVE ?= $(or $(CARGO_TARGET_DIR),target)/flotilla-image.tar

.PHONY: help build image tools test test-units soak hub-faults bench bench-load bench-edge bench-rollout lint lint-web generate demo playground

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build target/debug/flotilla
	cargo build --locked --bins

image: ## Build the OCI archive IMAGE_ARCHIVE, and push it if PUSH_TO names a repository
	$(if $(PUSH_TO),@hack/tools.sh crane)
	$(if $(FLOTILLA_BIN),,cargo build --locked --release --bin flotilla)
	hack/image.sh "$(or $(FLOTILLA_BIN),$(or $(CARGO_TARGET_DIR),target)/release/flotilla)" "$(IMAGE_ARCHIVE)" "$(PUSH_TO)"

tools: ## Install etcd and the Kubernetes programs into .tools, unless they are on PATH
	@hack/tools.sh $(SERVERS)

test: tools ## Run all tests, those on real API servers included
	@hack/tools.sh helm prometheus promtool mosquitto mosquitto_passwd mosquitto_pub mosquitto_sub chromium chromedriver
	@hack/tools.sh bwrap crane
	cargo build --locked --workspace --bins --tests
	$(MAKE) --jobs=$(TEST_JOBS) --keep-going --output-sync --no-print-directory $(E2E:%=test-%) test-units

test-units:
	cargo test --locked --workspace --no-fail-fast --lib --bins --test api --test interpret

test-%:
	cargo test --locked --workspace --test $*

soak: tools build ## Run the fault test for SOAK_SECONDS, on seeds from SOAK_SEED up
	FLOTILLA_FAULT_SECONDS=$(SOAK_SECONDS) FLOTILLA_FAULT_SEED=$(SOAK_SEED) \
	  cargo test --locked --workspace --test faults -- --nocapture

hub-faults: tools build ## Upgrade, grow, kill and restore the chart's hub under load
	@hack/tools.sh helm etcdctl
	cargo test --locked --workspace --test chart hub_faults:: -- --ignored --nocapture

bench: tools ## Measure what members cost, and draw docs/members.svg
	cargo build --locked --release --bin flotilla
	FLOTILLA_BIN=$(or $(CARGO_TARGET_DIR),target)/release/flotilla cargo run --locked --bin flotilla-bench -- docs/members.svg

bench-load: tools ## Time a delivery, an upgrade and a restart; BENCH_LOAD takes other sizes, edits, controllers [JOB...] or members
	@hack/tools.sh helm
	$(if $(FLOTILLA_BIN),,cargo build --locked --release --bin flotilla)
	FLOTILLA_BIN=$(or $(FLOTILLA_BIN),$(or $(CARGO_TARGET_DIR),target)/release/flotilla) \
	  cargo run --locked -p flotilla-e2e --example bench-load -- $(BENCH_LOAD)

bench-edge: tools ## Measure the manager with simulated edge agents, and the real agent; sizes go in BENCH_EDGE
	@hack/tools.sh mosquitto
	$(if $(FLOTILLA_BIN),,cargo build --locked --release --bin flotilla)
	FLOTILLA_BIN=$(or $(FLOTILLA_BIN),$(or $(CARGO_TARGET_DIR),target)/release/flotilla) \
	  cargo run --locked -p flotilla-e2e --example bench-edge -- $(BENCH_EDGE)

bench-rollout: tools build ## Count the writes of one edit on 50 Clusters, unstaged and staged
	cargo run --locked -p flotilla-e2e --example bench-rollout

lint: lint-web ## Check formatting, Rust, JavaScript, shell scripts and the chart
	@hack/tools.sh shellcheck helm
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	shellcheck hack/*.sh .ci/run
	for values in mode=standalone hub.create=true hub.create=true,hub.replicas=3,hub.snapshots.claimName=a,hub.restore=a.db \
	  mode=replace,dryRun=true mode=beside \
	  mode=agent,agent.clusterName=member,mqtt.secretName=broker mode=agent,agent.clusterName=member,agent.pull=true; do \
	  helm lint --quiet --strict charts/flotilla --set image.repository=flotilla,$$values || exit; \
	done

lint-web: crates/console/node_modules/.package-lock.json
	cd crates/console && npm run --silent lint

crates/console/node_modules/.package-lock.json: crates/console/package-lock.json
	@hack/tools.sh node npm
	cd crates/console && npm ci --ignore-scripts --no-audit --no-fund

generate: build ## Write the chart's CRDs, rights and schema, and the reference, from the binary
	FLOTILLA_GENERATE=1 cargo test --locked --workspace --test chart generated::

demo: tools build ## Show a hub and two members at work, then stop them
	@cargo run --locked --quiet --bin flotilla-demo

playground: tools build ## Run the demo, then stay up until Ctrl-C
	@cargo run --locked --quiet --bin flotilla-demo -- --stay
