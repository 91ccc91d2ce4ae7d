# `make resources` builds one directory for each OpenCilk release's --opencilk-resource-dir:
#
#   $(BUILD)/opencilk-<release>/include/
#   $(BUILD)/opencilk-<release>/lib/<triple>/    libopencilk-abi.bc and the libraries
#
# LLVM reads bitcode of its own version or an older one, so 2.1 needs clang 15 or 16 and 3.0 needs
# clang 15 to 19. OpenCilk's own clang will do: `make resources BITCODE_CC_3.0=/path/to/clang`.

RESOURCE_ARCH ?= $(shell uname -m)
RESOURCE_TRIPLE := $(RESOURCE_ARCH)-unknown-linux-gnu

# The first of these clang versions that is installed, under its versioned name or the plain one.
PLAIN_CLANG_VERSION := $(firstword $(subst ., ,$(shell clang -dumpversion 2>/dev/null)))
clang_among = $(firstword $(foreach version,$1,$(shell command -v clang-$(version))) \
                          $(if $(filter $(PLAIN_CLANG_VERSION),$1),clang))
BITCODE_VERSIONS_2.1 := 16 15
BITCODE_VERSIONS_3.0 := 19 18 17 16 15
BITCODE_CC_2.1 := $(call clang_among,$(BITCODE_VERSIONS_2.1))
BITCODE_CC_3.0 := $(call clang_among,$(BITCODE_VERSIONS_3.0))

bitcode_of = $(BUILD)/opencilk-$1/lib/$(RESOURCE_TRIPLE)/libopencilk-abi.bc

# -fexceptions lets __cilk_sync throw.
$(call bitcode_of,%): src/bitcode/abi.c $(wildcard src/bitcode/*.h) $(PUBLIC_HEADERS)
	@mkdir -p $(@D)
	$(BITCODE_CC_$*) --target=$(RESOURCE_TRIPLE) -DOPENCILK_RELEASE=$(subst .,,$*) -std=gnu17 -O2 \
	    -fPIC -fexceptions -Wall -Wextra -Werror -Iinclude -emit-llvm -c $< -o $@

.PHONY: resources resources-2.1 resources-3.0
all: resources
resources: resources-2.1 resources-3.0

define resource_directory
ifeq ($$(BITCODE_CC_$1),)
resources-$1:
	@echo "left out $(BUILD)/opencilk-$1: its bitcode needs one of clang $(BITCODE_VERSIONS_$1)"
else
resources-$1: $(call bitcode_of,$1) libs
	@cp -RPpuf include $(BUILD)/opencilk-$1/
	@cp -Ppuf $(LIB)/libopencilk* $$(<D)/
endif
endef
$(foreach release,2.1 3.0,$(eval $(call resource_directory,$(release))))
