COMPARE_PARTS = $(addprefix $(SRCDIR)/tests/,coll/moves.c coll/neighbours.c \
	coll/reductions.c coll/sides.c random/give_way.c)

$(OUT)/coll/compare: EXTRA_FLAGS = -rdynamic $(COMPARE_PARTS)
$(OUT)/coll/compare: $(COMPARE_PARTS) $(SRCDIR)/tests/coll/compare.h $(SRCDIR)/tests/coll/sides.h

$(OUT)/coll/situations $(OUT)/coll/overlap: EXTRA_FLAGS = -rdynamic $(SRCDIR)/tests/random/give_way.c
