# conda-forge's MPIs exclude each other, so each gets a build. Both serve the standard ABI too.
mpi:
  - mpich
  - openmpi
c_stdlib:
  - sysroot
c_stdlib_version:
  - "2.28"
