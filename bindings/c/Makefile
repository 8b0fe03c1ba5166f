# Builds the library and installs it with its header and pkg-config file:
#     make -C bindings/c && sudo make -C bindings/c install
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DOCDIR ?= $(PREFIX)/share/doc/tamis
# Where the libraries were built.
BUILT ?= $(or $(CARGO_TARGET_DIR),../../target)/release
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' ../../Cargo.toml)

.PHONY: all install uninstall

all:
	cargo build --release --locked -p tamis-c

install:
	test -e "$(BUILT)/libtamis.so" || $(MAKE) all
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" include/tamis.h
	install -D -m 755 -t "$(DESTDIR)$(LIBDIR)" "$(BUILT)/libtamis.so"
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" "$(BUILT)/libtamis.a"
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)" ../../LICENSE ../../THIRD-PARTY-NOTICES.txt
	install -d "$(DESTDIR)$(LIBDIR)/pkgconfig"
	printf '%s\n' 'prefix=$(PREFIX)' 'libdir=$(LIBDIR)' 'includedir=$(INCLUDEDIR)' 'version=$(VERSION)' | \
	    cat - tamis.pc.in >"$(DESTDIR)$(LIBDIR)/pkgconfig/tamis.pc"

uninstall:
	rm -f "$(DESTDIR)$(INCLUDEDIR)/tamis.h" "$(DESTDIR)$(LIBDIR)/pkgconfig/tamis.pc" \
	    "$(DESTDIR)$(LIBDIR)/libtamis.so" "$(DESTDIR)$(LIBDIR)/libtamis.a" \
	    "$(DESTDIR)$(DOCDIR)/LICENSE" "$(DESTDIR)$(DOCDIR)/THIRD-PARTY-NOTICES.txt"
