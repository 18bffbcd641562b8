# These link the library, as do the examples under the name NAME-linked.
LINK_MULTIEP = -L$(BUILDDIR) -Wl,-rpath,$(BUILDDIR) -Wl,--no-as-needed -lmultiep-$(notdir $(OUT))

$(addprefix $(OUT)/api/,calls fortran): EXTRA_LIBS = $(LINK_MULTIEP)
# Debian's wrapper adds libmpi_cxx, which does not load beside Open MPI 5.
DROP_UNUSED_openmpi = -Wl,--as-needed
$(OUT)/api/cxx: EXTRA_LIBS = $(LINK_MULTIEP) $(DROP_UNUSED_$(notdir $(OUT)))
$(OUT)/api/calls: EXTRA_FLAGS = -rdynamic $(SRCDIR)/tests/random/give_way.c
$(OUT)/api/fortran: EXTRA_FLAGS = -std=f2008 -Wall $(SRCDIR)/include/multiep.f90
$(OUT)/api/fortran: $(SRCDIR)/include/multiep.f90
$(OUT)/api/cxx: $(SRCDIR)/include/multiep.h
$(OUT)/examples/halo_exchange: EXTRA_LIBS = $(LINK_MULTIEP)

$(OUT)/examples/%-linked: examples/%.c
	mkdir -p $(@D)
	$(MPICC) $(C_FLAGS) -o $@ $< $(LINK_MULTIEP) -lm
