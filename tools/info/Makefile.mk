bin_PROGRAMS += multiep-info
multiep_info_LDADD = $(LDADD) $(JANSSON_LIBS) $(LIBDW_LIBS)
multiep_info_SOURCES = \
	$(tools_common_sources) \
	tools/info/check.c \
	tools/info/check.h \
	tools/info/commands.h \
	tools/info/differences.c \
	tools/info/host_mpi.c \
	tools/info/host_mpi.h \
	tools/info/links.c \
	tools/info/main.c \
	tools/info/mpis.c \
	tools/info/network.c \
	tools/info/node.c \
	tools/info/offloads.c \
	tools/info/pin.c \
	tools/info/pin_print.c \
	tools/info/pin_print.h \
	tools/info/printer.c \
	tools/info/printer.h \
	tools/info/report.c \
	tools/info/report_lines.c \
	tools/info/report_lines.h \
	tools/info/report_read.c \
	tools/info/report_read.h
