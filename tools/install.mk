# Installing and packaging. The Makefile includes this.

.PHONY: install uninstall dist deb

INSTALL ?= install

# Each is a mode, a source and a destination.
INSTALLED_FILES = \
	755:$(BUILD)/tracemill:$(BINDIR)/tracemill \
	755:$(BUILD)/$(SHARED):$(LIBDIR)/$(SHARED) \
	644:$(BUILD)/libtracemill.a:$(LIBDIR)/libtracemill.a \
	644:$(BUILD)/tracemill.pc:$(LIBDIR)/pkgconfig/tracemill.pc \
	644:include/tracemill/tracemill.h:$(INCLUDEDIR)/tracemill/tracemill.h \
	644:docs/tracemill.1:$(DATADIR)/man/man1/tracemill.1 \
	644:tools/tracemill.bash:$(DATADIR)/bash-completion/completions/tracemill
INSTALLED_LINKS = $(LIBDIR)/libtracemill.so.$(SOVERSION) $(LIBDIR)/libtracemill.so

field = $(word $(1),$(subst :, ,$(2)))

define newline


endef

install: all ## honours PREFIX and DESTDIR, as uninstall does
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|; s|@PACKAGES@|$(PACKAGES)|; s|@LIBS@|$(SYSTEM_LIBS)|' \
		tools/tracemill.pc.in > $(BUILD)/tracemill.pc
	$(foreach file,$(INSTALLED_FILES),$(INSTALL) -D -m $(call field,1,$(file)) \
		$(call field,2,$(file)) '$(DESTDIR)$(call field,3,$(file))'$(newline))
	$(foreach link,$(INSTALLED_LINKS),ln -sf $(SHARED) '$(DESTDIR)$(link)'$(newline))

uninstall:
	rm -f $(foreach file,$(INSTALLED_FILES),'$(DESTDIR)$(call field,3,$(file))') \
		$(foreach link,$(INSTALLED_LINKS),'$(DESTDIR)$(link)')
	[ ! -d '$(DESTDIR)$(INCLUDEDIR)/tracemill' ] || rmdir '$(DESTDIR)$(INCLUDEDIR)/tracemill'

MAINTAINER ?= tracemill maintainers <maintainers@tracemill.invalid>
STAGE = $(abspath $(BUILD))/package/root

deb: all ## a Debian package, in the build folder
	rm -rf $(BUILD)/package
	umask 022 && $(MAKE) install PREFIX=/usr DESTDIR='$(STAGE)' \
		LIBDIR=/usr/lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH)
	tools/debian/build '$(STAGE)' $(BUILD) $(VERSION) '$(MAINTAINER)' $$(cut -d'"' -f2 $(SONAMES))

dist: ## a source archive, in the build folder
	@mkdir -p $(BUILD)
	tar --create --gzip --file $(BUILD)/tracemill-$(VERSION).tar.gz --sort=name --owner=0 --group=0 \
		--exclude=node_modules --exclude=__pycache__ --transform 's|^|tracemill-$(VERSION)/|' \
		.ci .clang-format .clang-tidy .gitignore Makefile README.md CHANGELOG.md docs formats include \
		src testdata tests tools
