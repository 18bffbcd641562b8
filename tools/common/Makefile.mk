# What the tools share. None of it goes into the preloaded libraries.
tools_common_sources = \
	tools/common/command.c tools/common/command.h \
	tools/common/installed.c tools/common/installed.h
