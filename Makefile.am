# One build for the whole tree. Each folder lists its own files in a Makefile.mk.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/include $(DEBUG_CPPFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS)
LDADD = libmep.a -ldl -lm

bin_PROGRAMS =
check_PROGRAMS =
check_SCRIPTS =
check_DATA =
include_HEADERS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE autogen.sh quickstart.sh CHANGES.md CONTRIBUTING.md bench docs interpose/exports.map

# All of lib/, for the libraries, the tools and the unit tests.
noinst_LIBRARIES = libmep.a
libmep_a_SOURCES =
libmep_a_CPPFLAGS = $(AM_CPPFLAGS) $(HWLOC_CPPFLAGS) $(LIBFABRIC_CPPFLAGS)
libmep_a_CFLAGS = $(AM_CFLAGS) -fPIC -fvisibility=hidden

# The preloaded libraries: interpose/, compiled once for each ABI. They link no MPI, because they
# must use whichever one the program loads. Building them as programs spares us libtool.
interpose_sources =
interpose_cflags = $(libmep_a_CFLAGS)
# They cannot be unloaded, since the MPI library's symbols point into them.
interpose_ldflags = -shared -Wl,-z,defs,-z,nodelete -Wl,--version-script=$(srcdir)/interpose/exports.map
preloadexecdir = $(libdir)
preloadexec_PROGRAMS = libmultiep-abi.so

libmultiep_abi_so_SOURCES = $(interpose_sources)
libmultiep_abi_so_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/interpose/abi/standard
libmultiep_abi_so_CFLAGS = $(interpose_cflags)
libmultiep_abi_so_LDFLAGS = $(interpose_ldflags) -Wl,-soname,libmultiep-abi.so
EXTRA_libmultiep_abi_so_DEPENDENCIES = interpose/exports.map

if HAVE_OPENMPI
preloadexec_PROGRAMS += libmultiep-openmpi.so
endif
libmultiep_openmpi_so_SOURCES = $(interpose_sources)
libmultiep_openmpi_so_CPPFLAGS = $(AM_CPPFLAGS) $(OPENMPI_CPPFLAGS)
libmultiep_openmpi_so_CFLAGS = $(interpose_cflags)
libmultiep_openmpi_so_LDFLAGS = $(interpose_ldflags) -Wl,-soname,libmultiep-openmpi.so
EXTRA_libmultiep_openmpi_so_DEPENDENCIES = interpose/exports.map

if HAVE_MPICH
preloadexec_PROGRAMS += libmultiep-mpich.so
endif
libmultiep_mpich_so_SOURCES = $(interpose_sources)
libmultiep_mpich_so_CPPFLAGS = $(AM_CPPFLAGS) $(MPICH_CPPFLAGS)
libmultiep_mpich_so_CFLAGS = $(interpose_cflags)
libmultiep_mpich_so_LDFLAGS = $(interpose_ldflags) -Wl,-soname,libmultiep-mpich.so
EXTRA_libmultiep_mpich_so_DEPENDENCIES = interpose/exports.map

# What make check builds, for those who then call tests/run themselves.
check-programs: all
	$(MAKE) $(AM_MAKEFLAGS) all-am $(check_PROGRAMS) $(check_SCRIPTS) $(check_DATA)
.PHONY: check-programs

include lib/base/Makefile.mk
include lib/sys/Makefile.mk
include lib/report/Makefile.mk
include lib/pin/Makefile.mk
include lib/transport/Makefile.mk
include lib/transport/ofi/Makefile.mk
include lib/datatype/Makefile.mk
include lib/endpoint/Makefile.mk
include lib/spread/Makefile.mk
include lib/coll/Makefile.mk
include lib/hostmpi/Makefile.mk
include interpose/Makefile.mk
include tools/Makefile.mk
include packaging/Makefile.mk
include examples/Makefile.mk
include tests/Makefile.mk
