libmep_a_SOURCES += \
	lib/coll/allgather.c \
	lib/coll/allreduce.c \
	lib/coll/alltoall.c \
	lib/coll/bcast.c \
	lib/coll/blocks.h \
	lib/coll/bounce.h \
	lib/coll/coll.h \
	lib/coll/gather.c \
	lib/coll/group.c \
	lib/coll/group.h \
	lib/coll/helpers.h \
	lib/coll/kernels.c \
	lib/coll/kernels.h \
	lib/coll/pipeline.c \
	lib/coll/pipeline.h \
	lib/coll/reduce.c \
	lib/coll/reduce_scatter.c \
	lib/coll/ring.c \
	lib/coll/team.h
