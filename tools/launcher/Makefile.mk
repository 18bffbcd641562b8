bin_PROGRAMS += multiep
multiep_SOURCES = \
	$(tools_common_sources) \
	tools/launcher/detect.c tools/launcher/detect.h \
	tools/launcher/linkage.c tools/launcher/linkage.h \
	tools/launcher/options.c tools/launcher/options.h \
	tools/launcher/preload.c tools/launcher/preload.h \
	tools/launcher/main.c
