# rattler-build build --recipe packaging/conda --channel conda-forge
context:
  version: "0.2.0"

package:
  name: multiep
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0
  string: mpi_${{ mpi }}_h${{ hash }}_0
  skip: not linux
  script:
    - ./autogen.sh
    - ./configure --prefix="$PREFIX" --with-mpi="$PREFIX" --with-hwloc --with-libfabric
      --with-jansson --with-libdw CPPFLAGS="$CPPFLAGS -idirafter $BUILD_PREFIX/include"
    - make -j "$CPU_COUNT" install

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - autoconf
    - automake
    # Only for its headers, which later packages lack. multiep opens the libfabric of the MPI.
    - libfabric 1.22.*
    - make
  host:
    - ${{ mpi }}
    - elfutils
    - jansson
    - libgomp
    - libhwloc

tests:
  - files:
      source:
        - examples/thread_comms.c
    requirements:
      run:
        - ${{ compiler('c') }}
    script:
      env:
        OMPI_ALLOW_RUN_AS_ROOT: "1"
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: "1"
      content:
        - mpicc -fopenmp examples/thread_comms.c -o thread_comms
        - timeout 60 mpiexec -n 2 multiep --strict --verbose ./thread_comms >log 2>&1
        - grep 'messages carried:.* [1-9][0-9]* by shm' log

about:
  license: MIT
  license_file: LICENSE
  summary: Faster communication for unchanged MPI programs, with an endpoint for each thread
