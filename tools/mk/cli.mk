# `make cli` builds $(BUILD)/bin/caracal.

CLI := $(BUILD)/bin/caracal
CLI_LINKS := $(addprefix $(CLI)-,cc c++ clang-scan-deps llvm-ar llvm-ranlib)

.PHONY: cli
all: cli
cli: libs $(CLI) $(CLI_LINKS) $(LIB)/caracal-preload.so $(LIB)/include $(LIB)/toolchain

$(CARGO_TARGET_DIR)/tools/caracal: FORCE
	$(CARGO) build --profile tools --package caracal-tools

# `make test` takes the one that it builds beside the tests. The last to be built need not be the newer.
$(CLI): $(CARGO_TARGET_DIR)/$(if $(BRIEF),debug,tools)/caracal FORCE
	@install -CD $< $@

$(CLI_LINKS): | $(CLI)
	ln -sf caracal $@

# `caracal cc` finds the headers beside the library, as they are in an install.
$(LIB)/include: | $(LIB)
	ln -sfnr include $@

$(LIB)/toolchain: tools/packaging/toolchain.sh | $(LIB)
	$< $@ $(CLI)

# tools/command/src/runtime.rs says why the command wants this name.
$(LIB)/caracal-preload.so: | $(LIB)/libopencilk.so.1
	ln -sf libopencilk.so.1 $@
