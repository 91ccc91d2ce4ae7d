# `make lint`. C and C++ need nothing here: every rule that compiles them has -Wall -Wextra -Werror.

SHELL_SCRIPTS := $(filter-out .ci/packages,$(wildcard .ci/*)) abi-tests/qemu-aarch64 \
	$(wildcard c-examples/*.sh tools/*/*.sh abi-tests/programs/*/*.sh)
PYTHON_SCRIPTS := $(wildcard abi-tests/cases/*/*.py)

.PHONY: lint
check: lint

# Both runs of clippy choose the packages that `make test` builds, so that all three share their dependencies.
lint: $(if $(BRIEF),$(CARGO_TARGET_DIR)/debug/caracal)
	$(CARGO) fmt --all --check
	$(CARGO) clippy -q $(WORKSPACE) --all-targets -- -D warnings
	$(CARGO) clippy -q $(WORKSPACE) --all-targets --features caracal/chaos -- -D warnings
	shellcheck -x $(SHELL_SCRIPTS)
	pyflakes3 $(PYTHON_SCRIPTS)
	/usr/bin/mypy --cache-dir=/dev/null $(PYTHON_SCRIPTS)
