include tools/common/Makefile.mk
include tools/bench/Makefile.mk
include tools/info/Makefile.mk
include tools/launcher/Makefile.mk
