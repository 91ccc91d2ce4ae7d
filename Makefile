# `make` builds everything under build/, and `make test` runs every check. Each file in mk/ adds one part.

BUILD ?= build
LIB := $(BUILD)/lib
CARGO ?= cargo
CARGO_TARGET_DIR ?= target
export CARGO_TARGET_DIR

.PHONY: all test clean FORCE
.DELETE_ON_ERROR:

all: libs

clean:
	rm -rf $(BUILD)
	$(CARGO) clean

include $(sort $(wildcard mk/*.mk))
