$(OUT)/released/program: EXTRA_LIBS = $(LINK_MULTIEP)
