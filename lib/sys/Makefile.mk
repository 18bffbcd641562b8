libmep_a_SOURCES += \
	lib/sys/address.c \
	lib/sys/address.h \
	lib/sys/daemon.c \
	lib/sys/daemon.h \
	lib/sys/elf.c \
	lib/sys/elf.h \
	lib/sys/environment.c \
	lib/sys/environment.h \
	lib/sys/file.c \
	lib/sys/file.h \
	lib/sys/interfaces.c \
	lib/sys/interfaces.h \
	lib/sys/launch.c \
	lib/sys/launch.h \
	lib/sys/launch_node.c \
	lib/sys/launch_node.h \
	lib/sys/limits.c \
	lib/sys/limits.h \
	lib/sys/loaded.c \
	lib/sys/loaded.h \
	lib/sys/netlink.c \
	lib/sys/netlink.h \
	lib/sys/nics.c \
	lib/sys/nics.h \
	lib/sys/words.c \
	lib/sys/words.h
