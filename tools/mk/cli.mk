# `make cli` builds $(BUILD)/bin/caracal, and `make test-cli` tests it; -j helps.

CLI := $(BUILD)/bin/caracal
CLI_CHECKS := $(addprefix test-cli-,cc cc-link cc-builds cc-clang cc-options run inspect parallel scale work-span tutorial mpi)

.PHONY: cli test-cli $(CLI_CHECKS)
all: cli
cli: libs $(CLI) $(CLI)-cc $(CLI)-c++ $(LIB)/caracal-preload.so $(LIB)/include

$(CARGO_TARGET_DIR)/tools/caracal: FORCE
	$(CARGO) build --profile tools --package caracal-tools

$(CLI): $(CARGO_TARGET_DIR)/tools/caracal
	install -D $< $@

$(CLI)-cc $(CLI)-c++: | $(CLI)
	ln -sf caracal $@

# `caracal cc` finds the headers beside the library, as they are in an install.
$(LIB)/include: | $(LIB)
	ln -sfnr include $@

# tools/command/src/runtime.rs says why the command wants this name.
$(LIB)/caracal-preload.so: | $(LIB)/libopencilk.so.1
	ln -sf libopencilk.so.1 $@

check: test-cli
test-cli: $(CLI_CHECKS)
ifeq ($(shell uname -m),x86_64)
test-cli-cc-clang: libs-aarch64
endif
$(CLI_CHECKS): test-cli-%: cli
	@timeout 600 tools/command/checks/$*.sh $(BUILD)
	@echo "passed   $@"
