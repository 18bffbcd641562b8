# What an installation has besides programs and libraries. No file names an absolute path.

EXTRA_DIST += \
	packaging/conda \
	packaging/debian \
	packaging/modulefile.in \
	packaging/multiep-bench.1.in \
	packaging/multiep-config-version.cmake.in \
	packaging/multiep-config.cmake.in \
	packaging/multiep-info.1.in \
	packaging/multiep.1.in \
	packaging/multiep.pc.in \
	packaging/settings-to-man.awk \
	packaging/spack

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = packaging/multiep-abi.pc
if HAVE_OPENMPI
pkgconfig_DATA += packaging/multiep-openmpi.pc
endif
if HAVE_MPICH
pkgconfig_DATA += packaging/multiep-mpich.pc
endif

cmakedir = $(libdir)/cmake/multiep
cmake_DATA = packaging/multiep-config.cmake packaging/multiep-config-version.cmake

modulefiledir = $(libdir)/modulefiles/multiep
modulefile_DATA = packaging/$(VERSION)

man1_MANS = packaging/multiep.1 packaging/multiep-info.1 packaging/multiep-bench.1

CLEANFILES += $(pkgconfig_DATA) $(cmake_DATA) $(modulefile_DATA) $(man1_MANS)

fill_in = $(MKDIR_P) packaging && $(SED) -e 's|@VERSION[@]|$(VERSION)|' \
	-e 's|@LIB_TO_BIN[@]|$(LIB_TO_BIN)|' -e 's|@LIB_TO_MAN[@]|$(LIB_TO_MAN)|' \
	-e 's|@LIB_TO_INCLUDE[@]|$(LIB_TO_INCLUDE)|'

$(pkgconfig_DATA): packaging/multiep.pc.in Makefile
	$(AM_V_GEN)name=$(@F:.pc=) && \
	    $(fill_in) -e "s|@NAME[@]|$$name|" $(srcdir)/packaging/multiep.pc.in >$@

$(cmake_DATA): packaging/multiep-config.cmake.in packaging/multiep-config-version.cmake.in Makefile
	$(AM_V_GEN)$(fill_in) $(srcdir)/$@.in >$@

$(modulefile_DATA): packaging/modulefile.in Makefile
	$(AM_V_GEN)$(fill_in) $(srcdir)/packaging/modulefile.in >$@

$(man1_MANS): packaging/multiep.1.in packaging/multiep-info.1.in packaging/multiep-bench.1.in \
    lib/base/settings.def Makefile
	$(AM_V_GEN)$(fill_in) $(srcdir)/$@.in | \
	    $(AWK) -f $(srcdir)/packaging/settings-to-man.awk $(srcdir)/lib/base/settings.def - >$@

# Leaves multiep_VERSION_ARCH.deb here.
deb: distdir
	cp -R $(distdir)/packaging/debian $(distdir)
	cd $(distdir) && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --no-sign --build=binary
	rm -rf $(distdir)
.PHONY: deb

uninstall-hook:
	-rmdir '$(DESTDIR)$(cmakedir)' '$(DESTDIR)$(modulefiledir)' '$(DESTDIR)$(workerexecdir)'
