# The library finds these replacements for the C library's functions in the program itself.
$(OUT)/report/waits: EXTRA_FLAGS = -Wl,--export-dynamic-symbol=clock_gettime \
	$(SRCDIR)/tests/report/skewed_clock.c
$(OUT)/report/waits: $(SRCDIR)/tests/report/skewed_clock.c

$(addprefix $(OUT)/report/,frees habits stalls): EXTRA_FLAGS = -rdynamic $(SRCDIR)/tests/random/give_way.c

# Real programs' functions are too large to be inlined.
$(addprefix $(OUT)/report/,planted planted_classes planted_fortran): EXTRA_FLAGS = -g -O0
