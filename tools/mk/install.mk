# `make install` and `make uninstall` honour PREFIX and DESTDIR. `make dist` packs the same files,
# which work wherever they are put, and `make deb` makes a Debian package of them. docs/install.md has the layout.

# The scripts read these from the environment, where a space or a quote does no harm.
PREFIX ?= /usr/local
export PREFIX DESTDIR

CARACAL_RELEASE := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
STAGE := $(BUILD)/stage
DIST := caracal-$(CARACAL_RELEASE)-$(shell uname -m)-linux

.PHONY: stage install uninstall dist deb
all: stage
# Libraries for aarch64 are shipped once they have been built, and must then be as new as the headers.
stage: cli resources $(if $(wildcard $(LIB)/aarch64-linux-gnu),libs-aarch64)
	@tools/packaging/stage.sh $(BUILD) $(STAGE) $(CARACAL_RELEASE)

# sudo usually hides cargo. Then what `make` built is installed as it is.
install: $(if $(shell command -v $(firstword $(CARGO))),stage,$(if $(wildcard $(STAGE)),,stage))
	@$(STAGE)/install.sh

uninstall:
	@tools/packaging/install.sh --uninstall

dist: stage
	tar -czf $(BUILD)/$(DIST).tar.gz -C $(STAGE) --sort=name --owner=0 --group=0 --numeric-owner \
	    --transform 's,^\.,$(DIST),S' .

# The version of clang that the package depends on.
DEB_CLANG ?= 19
deb: stage
	tools/packaging/deb.sh $(STAGE) $(BUILD)/deb $(CARACAL_RELEASE) $(DEB_CLANG)
