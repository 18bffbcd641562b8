$(addprefix $(OUT)/mpi/fortran_,mpif mpi f08): $(SRCDIR)/tests/mpi/fortran.inc

# mpif.h has no interfaces, so one call is seen with buffers of several shapes.
$(OUT)/mpi/fortran_mpif: EXTRA_FLAGS = -fallow-argument-mismatch -w

# These often run with more threads or ranks than cores.
CROWDED = arrays p2p completion modes datatypes endings errors comms threads thread_map progress
CROWDED += arithmetic floods passed limits mpi4 partitioned mixed
$(addprefix $(OUT)/mpi/,$(CROWDED)): EXTRA_FLAGS = -rdynamic $(SRCDIR)/tests/random/give_way.c

$(OUT)/mpi/mock_ucx.so: EXTRA_LIBS = -Wl,-soname,libucm.so.0
$(OUT)/mpi/mock_spy.so: EXTRA_LIBS = $(BUILDDIR)/libmep.a
