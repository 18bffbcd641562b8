# MEP_FIND_MPIS
# Finds at most one MPI of each ABI. For ABI in OPENMPI and MPICH it gives the conditional HAVE_ABI,
# ABI_CPPFLAGS, and MPICC_ABI, MPICXX_ABI, MPIFC_ABI and MPIRUN_ABI, which are empty where absent.
AC_DEFUN([MEP_FIND_MPIS], [
AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi=DIR|MPICC],
    [build for this MPI, of either ABI, and search for no other])])
AC_ARG_WITH([openmpi], [AS_HELP_STRING([--with-openmpi=DIR|MPICC], [the Open MPI to build for])])
AC_ARG_WITH([mpich], [AS_HELP_STRING([--with-mpich=DIR|MPICC],
    [the MPI with MPICH's ABI to build for: MPICH, Intel MPI, MVAPICH, Cray MPICH])])

# Sets mep_mpicc, mep_abi and mep_include from a directory or a compiler wrapper. Asking the
# preprocessor works for every vendor, whereas the wrappers' own options differ.
mep_probe_mpi() {
    mep_mpicc=$[1] mep_abi= mep_include=
    test -d "$[1]" && mep_mpicc=${1%/}/bin/mpicc
    mep_mpicc=`command -v "$mep_mpicc"` || return 1
    AS_CASE([$mep_mpicc], [/*], [], [mep_mpicc=$PWD/$mep_mpicc])
    cat >conftest.c <<EOF
@%:@include <mpi.h>
@%:@if defined OPEN_MPI
mep_abi_is openmpi
@%:@elif defined MPICH_VERSION || defined MPICH_NAME
mep_abi_is mpich
@%:@endif
EOF
    "$mep_mpicc" -E conftest.c >conftest.i 2>&AS_MESSAGE_LOG_FD
    mep_abi=`$SED -n 's/^ *mep_abi_is *//p' conftest.i`
    mep_include=`$SED -n 's|^@%:@.* "\(.*\)/mpi\.h".*|\1|p' conftest.i | $SED 1q`
    rm -f conftest.c conftest.i
    test -n "$mep_abi" && test -n "$mep_include"
}

# Prints the first of the named programs that stands beside mep_mpicc with the same suffix.
mep_sibling() {
    mep_suffix=
    AS_CASE([${mep_mpicc@%:@@%:@*/}], [mpicc*], [mep_suffix=${mep_mpicc@%:@@%:@*/mpicc}])
    for mep_name; do
        command -v "${mep_mpicc%/*}/$mep_name$mep_suffix" && break
    done
}

AS_CASE([$with_mpi], [''|yes], [], [no], [: "${with_openmpi=no}" "${with_mpich=no}"], [
    mep_probe_mpi "$with_mpi" || _MEP_MPI_ERROR([mpi], [$with_mpi], [Open MPI or MPICH])
    AS_IF([test "$mep_abi" = openmpi], [with_openmpi=$mep_mpicc], [with_mpich=$mep_mpicc])
    : "${with_openmpi=no}" "${with_mpich=no}"])

_MEP_FIND_MPI([openmpi], [OPENMPI], [Open MPI])
_MEP_FIND_MPI([mpich], [MPICH], [MPICH])
AS_IF([test -z "$MPICC_OPENMPI$MPICC_MPICH" && test "$with_openmpi,$with_mpich" != no,no],
    [AC_MSG_ERROR([no MPI was found: put its mpicc on the PATH, or give --with-mpi=DIR.
To build only for the standard ABI of MPI 5, give --without-mpi.])])
])

# _MEP_MPI_ERROR(option, value, ABI in words)
AC_DEFUN([_MEP_MPI_ERROR], [AC_MSG_ERROR(
    [--with-$1=$2 gives no working mpicc with the ABI of $3; config.log has what it printed])])

# _MEP_FIND_MPI(abi, ABI, ABI in words)
AC_DEFUN([_MEP_FIND_MPI], [
AC_MSG_CHECKING([for an MPI with the ABI of $3])
AS_CASE([$with_$1],
    [no], [mep_candidates=],
    [''|yes], [mep_candidates="$MPICC mpicc mpicc.$1 mpicc-$1 /usr/lib64/$1 cc"],
    [mep_candidates=$with_$1])
MPICC_$2= MPICXX_$2= MPIFC_$2= MPIRUN_$2= $2_CPPFLAGS=
for mep_candidate in $mep_candidates; do
    mep_probe_mpi "$mep_candidate" && test "$mep_abi" = $1 || continue
    # Debian's plain mpicc and mpirun are separate alternatives, and may belong to different MPIs.
    test "$mep_mpicc" -ef "$mep_mpicc.$1" && mep_mpicc=$mep_mpicc.$1
    MPICC_$2=$mep_mpicc
    MPICXX_$2=`mep_sibling mpicxx mpic++`
    MPIFC_$2=`mep_sibling mpifort mpif90`
    MPIRUN_$2=`mep_sibling mpirun mpiexec`
    test "$mep_include" = /usr/include || $2_CPPFLAGS="-isystem $mep_include"
    break
done
AC_MSG_RESULT([${MPICC_$2:-no}])
AS_IF([test -z "$MPICC_$2" && test "${with_$1:-no}" != no], [_MEP_MPI_ERROR([$1], [$with_$1], [$3])])
AC_SUBST([MPICC_$2])
AC_SUBST([MPICXX_$2])
AC_SUBST([MPIFC_$2])
AC_SUBST([MPIRUN_$2])
AC_SUBST([$2_CPPFLAGS])
AM_CONDITIONAL([HAVE_$2], [test -n "$MPICC_$2"])
])
