# `make lint`. C and C++ need nothing here: every rule that compiles them has -Wall -Wextra -Werror.

SHELL_SCRIPTS := $(filter-out .ci/packages,$(wildcard .ci/*)) abi-tests/qemu-aarch64 \
	$(wildcard */*.sh */*/*.sh)
PYTHON_SCRIPTS := $(wildcard abi-tests/cases/*/*.py)

.PHONY: lint test-layers
check: lint test-layers

# No import cycles. The features are the benchmark's, so that the two share their build.
test-layers:
	timeout 600 $(CARGO) test --quiet $(BENCH_PACKAGE) --test layers

lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy -q --workspace --all-targets --features caracal-tools/bench -- -D warnings
	$(CARGO) clippy -q --features chaos -- -D warnings
	shellcheck -x $(SHELL_SCRIPTS)
	pyflakes3 $(PYTHON_SCRIPTS)
	/usr/bin/mypy --cache-dir=/dev/null $(PYTHON_SCRIPTS)
