libmep_a_SOURCES += \
	lib/transport/frame.h \
	lib/transport/net.h \
	lib/transport/shm/cross_memory.c \
	lib/transport/shm/cross_memory.h \
	lib/transport/shm/fd_passing.c \
	lib/transport/shm/fd_passing.h \
	lib/transport/shm/port.c \
	lib/transport/shm/port.h \
	lib/transport/shm/ring.h \
	lib/transport/shm/segment.c \
	lib/transport/shm/segment.h \
	lib/transport/shm/share.c \
	lib/transport/shm/share.h
