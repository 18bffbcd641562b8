# tests/run finds its cases and builds their MPI programs itself; see docs/testing.md.

EXTRA_DIST += tests/run tests/programs.mk tests/lib tests/cases tests/mpi tests/random tests/unit
EXTRA_DIST += tests/api tests/growth
EXTRA_DIST += tests/model tests/pin tests/coll
EXTRA_DIST += tests/released tests/report
EXTRA_DIST += tests/standin tests/two-hosts tests/one-node-slurm tests/fake-nic

noinst_DATA = tests/config.sh
CLEANFILES += tests/config.sh

tests/config.sh: Makefile
	$(AM_V_GEN)$(MKDIR_P) tests && printf '%s\n' \
	    'declare -gA MPICC_OF=([openmpi]="$(MPICC_OPENMPI)" [mpich]="$(MPICC_MPICH)")' \
	    'declare -gA MPICXX_OF=([openmpi]="$(MPICXX_OPENMPI)" [mpich]="$(MPICXX_MPICH)")' \
	    'declare -gA MPIFC_OF=([openmpi]="$(MPIFC_OPENMPI)" [mpich]="$(MPIFC_MPICH)")' \
	    'declare -gA MPIRUN_OF=([openmpi]="$(MPIRUN_OPENMPI)" [mpich]="$(MPIRUN_MPICH)")' \
	    'TEST_CFLAGS="-O1 -g $(WARNING_CFLAGS)"' \
	    'LIB_CC="$(CC)" LIB_CPPFLAGS="$(HWLOC_CPPFLAGS) $(LIBFABRIC_CPPFLAGS)"' \
	    'LIB_SOURCES="$(libmep_a_SOURCES)"' \
	    'MULTIEP=$$BUILDDIR/multiep' >$@

check-local:
	$(srcdir)/tests/run $(TEST_FLAGS)

PART = 1/1

check-long:
	$(MAKE) $(AM_MAKEFLAGS) check TEST_FLAGS='--long --part $(PART) $(TEST_FLAGS)'

clean-local:
	rm -rf tests/bin tests/logs tests/sonames

distclean-local:
	rm -rf tests/hosts

.PHONY: check-long
