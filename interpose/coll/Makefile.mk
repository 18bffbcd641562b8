interpose_sources += \
	interpose/coll/call.c \
	interpose/coll/call.h \
	interpose/coll/move.c \
	interpose/coll/move.h \
	interpose/coll/offloads.c \
	interpose/coll/offloads.h \
	interpose/coll/operations.c \
	interpose/coll/operations.h \
	interpose/coll/policy.c \
	interpose/coll/policy.h \
	interpose/coll/quick.h \
	interpose/coll/reduce.c \
	interpose/coll/reduce.h
