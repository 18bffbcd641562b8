AC_PREREQ([2.69])
AC_INIT([multiep], [0.2.0])
AC_CONFIG_SRCDIR([lib/base/settings.def])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([multiep needs Linux, and this is $host_os])])

AC_PROG_CC
: "${ARFLAGS=cr}" "${AR_FLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_SED

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
WARNING_CFLAGS="-Wall -Wextra -Wconversion"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

AC_ARG_ENABLE([debug], [AS_HELP_STRING([--enable-debug], [check internal assertions, at some cost in speed])])
AS_IF([test "$enable_debug" = yes], [AC_SUBST([DEBUG_CPPFLAGS], [-DMEP_DEBUG=1])])

MEP_FIND_MPIS
MEP_FIND_HEADERS([hwloc], [HWLOC], [hwloc.h], [libhwloc.so], [2.0],
                 [HWLOC_API_VERSION >= 0x00020000])
MEP_FIND_HEADERS([libfabric], [LIBFABRIC], [rdma/fabric.h], [libfabric.so], [1.9],
                 [FI_MAJOR_VERSION > 1 || FI_MINOR_VERSION >= 9])

# Only multiep-info links it, to read saved reports.
AC_ARG_WITH([jansson], [AS_HELP_STRING([--without-jansson], [let multiep-info read no reports])])
AS_IF([test "$with_jansson" != no],
      [AC_CHECK_HEADER([jansson.h], [AC_CHECK_LIB([jansson], [json_loadf], [mep_found_JANSSON=yes])])])
AS_IF([test -n "$mep_found_JANSSON"],
      [AC_SUBST([JANSSON_LIBS], [-ljansson]) AC_DEFINE([HAVE_JANSSON], [1], [Whether Jansson was found.])],
      [test "$with_jansson" = yes], [AC_MSG_ERROR([--with-jansson was given, but it was not found])])

AC_ARG_WITH([libdw], [AS_HELP_STRING([--without-libdw], [let multiep-info add no source lines to reports])])
AS_IF([test "$with_libdw" != no],
      [AC_CHECK_HEADER([elfutils/libdwfl.h], [AC_CHECK_LIB([dw], [dwfl_begin], [mep_found_LIBDW=yes])])])
AS_IF([test -n "$mep_found_LIBDW"],
      [AC_SUBST([LIBDW_LIBS], [-ldw]) AC_DEFINE([HAVE_LIBDW], [1], [Whether libdw was found.])],
      [test "$with_libdw" = yes], [AC_MSG_ERROR([--with-libdw was given, but it was not found])])

MEP_RELATIVE_PATHS
MEP_BENCH

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

cat <<EOF

multiep $PACKAGE_VERSION will be installed in $prefix

  libmultiep-openmpi.so  ${MPICC_OPENMPI:-no: no Open MPI was found (--with-openmpi)}
  libmultiep-mpich.so    ${MPICC_MPICH:-no: no MPI with the ABI of MPICH was found (--with-mpich)}
  libmultiep-abi.so      yes: for the standard ABI of MPI 5
  hwloc                  ${mep_found_HWLOC:-no: ranks and threads are not pinned (--with-hwloc)}
  libfabric              ${mep_found_LIBFABRIC:-no: MPI carries what crosses nodes (--with-libfabric)}
  Jansson                ${mep_found_JANSSON:-no: multiep-info cannot read saved reports (--with-jansson)}
  libdw                  ${mep_found_LIBDW:-no: multiep-info adds no source lines to reports (--with-libdw)}

EOF
