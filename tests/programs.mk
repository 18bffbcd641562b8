# Builds a test program for one MPI. tests/run calls this when a case first needs the program,
# so a new source file is listed nowhere. A folder's flags.mk may give a program more flags.

VPATH = $(SRCDIR)/tests $(SRCDIR)
COMMON = -fopenmp -pthread -Wall -Wextra -I$(SRCDIR) -I$(SRCDIR)/include -I$(BUILDDIR)
C_FLAGS = -std=c11 -D_GNU_SOURCE $(COMMON) -MMD -MP -MF $@.d $(CFLAGS) $(EXTRA_FLAGS)
LIBS = -Wl,--as-needed $(EXTRA_LIBS) -ldl -lm

# MPICH declares arrays of statuses in a way that makes gcc object to MPI_STATUSES_IGNORE.
C_FLAGS += $(shell $(MPICC) -Werror -Wno-stringop-overflow -E -xc /dev/null >/dev/null 2>&1 && \
	echo -Wno-stringop-overflow)

# The tests must also build with MPI 3, which lacks the successors of calls that MPI 4 deprecates.
C_FLAGS += -Wno-deprecated-declarations

$(OUT)/%.so: %.c
	mkdir -p $(@D)
	$(MPICC) $(C_FLAGS) -shared -fPIC -o $@ $< $(LIBS)

$(OUT)/%: %.c
	mkdir -p $(@D)
	$(MPICC) $(C_FLAGS) -o $@ $< $(LIBS)

$(OUT)/%: %.cc
	mkdir -p $(@D)
	$(MPICXX) $(COMMON) -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX $(EXTRA_FLAGS) -o $@ $< $(LIBS)

$(OUT)/%: %.F90
	mkdir -p $(@D)
	cd $(@D) && $(MPIFC) -I$(<D) $(EXTRA_FLAGS) -o $@ $< $(EXTRA_LIBS)

-include $(wildcard $(SRCDIR)/tests/*/flags.mk $(OUT)/*/*.d)
