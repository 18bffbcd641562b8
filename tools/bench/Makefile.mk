bin_PROGRAMS += multiep-bench
multiep_bench_SOURCES = \
	$(tools_common_sources) \
	tools/bench/command.c tools/bench/command.h \
	tools/bench/job.c tools/bench/job.h \
	tools/bench/options.c tools/bench/options.h \
	tools/bench/plan.c tools/bench/plan.h \
	tools/bench/json.c tools/bench/plot.c tools/bench/table.c tools/bench/output.h \
	tools/bench/main.c tools/bench/suite.h

# The workers are MPI programs, so each MPI's own mpicc builds them.
workerexecdir = $(libdir)/multiep
workerexec_SCRIPTS = $(BENCH_WORKERS)
EXTRA_SCRIPTS = bench-worker-openmpi bench-worker-mpich
worker_sources = tools/bench/worker/main.c tools/bench/worker/shapes.c tools/bench/worker/steps.c
worker_headers = tools/bench/worker/steps.h tools/bench/worker/turns.h
worker_inputs = $(worker_sources) $(worker_headers) tools/bench/suite.h include/multiep.h
worker_arguments = -std=c11 -O2 -g -fopenmp $(AM_CPPFLAGS) -I$(srcdir) $(WARNING_CFLAGS) -o $@ \
	$(worker_sources:%=$(srcdir)/%) -ldl
EXTRA_DIST += $(worker_sources) $(worker_headers)
CLEANFILES += $(BENCH_WORKERS)

bench-worker-openmpi: $(worker_inputs)
	$(AM_V_CCLD)$(MPICC_OPENMPI) $(worker_arguments)

bench-worker-mpich: $(worker_inputs)
	$(AM_V_CCLD)$(MPICC_MPICH) $(worker_arguments)
