# shellcheck shell=bash disable=SC2153,SC2154
# Installations, and the tarball.

# Installs this build, and moves the installation to $PREFIX.
install_and_move() {
    local prefix

    prefix=$(sed -n 's/^prefix = //p' "$BUILDDIR/Makefile")
    run make -s -C "$BUILDDIR" install "DESTDIR=$PWD/staged"
    mv "staged$prefix" moved
    PREFIX=$PWD/moved
}

# The first example, away from the sources: through the launcher, and linked by pkg-config.
use_installation() {
    local flags

    use_report
    cp "$SRCDIR/examples/thread_comms.c" .
    "$MPICC" -fopenmp thread_comms.c -o plain
    MULTIEP=$PREFIX/bin/multiep job MULTIEP_VERBOSE=2 ./plain
    expect_err "preloading $PREFIX/" 2
    expect_both_sums_carried

    read -ra flags < <(PKG_CONFIG_PATH=$(dirname "$(find "$PREFIX" -name "multiep-$ABI.pc")") \
        pkg-config --cflags --libs "multiep-$ABI")
    "$MPICC" -fopenmp -Wl,--as-needed thread_comms.c "${flags[@]}" -o linked
    run ldd linked
    expect_out "libmultiep-$ABI.so => $PREFIX/"
    job --plain ./linked
    expect_both_sums_carried
}

test_moved_installation_works() {
    needs_multiep
    needs_command pkg-config
    install_and_move
    use_installation
    try "$PREFIX/bin/multiep-info"
    expect_out "; $PREFIX/.*/libmultiep-$FAMILY.so$"
    [[ -x $BUILDDIR/bench-worker-$ABI ]] || return 0
    # This launcher only prints the command that it is given.
    try "$PREFIX/bin/multiep-bench" "--mpi=$ABI" echo
    expect_err " $PREFIX/bin/multiep .* $PREFIX/.*/bench-worker-$ABI "
}

once_uninstall_leaves_no_file() {
    run make -s -C "$BUILDDIR" install "DESTDIR=$PWD/staged"
    expect_lines "$(find staged -name multiep.1)" '^\.BR .*MULTIEP_' \
        "$(grep -c '^MEP_SETTING' "$SRCDIR/lib/base/settings.def")"
    run make -s -C "$BUILDDIR" uninstall "DESTDIR=$PWD/staged"
    [[ -z $(find staged ! -type d -o -name '*multiep*') ]] || fail "left behind: $(find staged)"
}

long_cmake_puts_the_library_before_mpi() {
    use_report
    [[ $HOST == "$ABI" || $ABI == abi ]] || skip "only for the MPIs that have an mpicc here"
    needs_multiep
    needs_command cmake
    install_and_move
    cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.13)
project(example C)
find_package(OpenMP REQUIRED)
find_package(multiep 0.1 REQUIRED)
add_executable(linked "$SRCDIR/examples/thread_comms.c")
target_link_libraries(linked MPI::MPI_C OpenMP::OpenMP_C multiep::multiep)
END
    run cmake -B . "-DCMAKE_PREFIX_PATH=$PREFIX" "-DMPI_C_COMPILER=$MPICC"
    run make
    job --plain ./linked
    expect_both_sums_carried
}

# install_and_delete DIRECTORY: installs those sources, deletes them, and tries each host.
install_and_delete() {
    local host

    PREFIX=$PWD/installed
    run -t 120 env -C "$1" ./configure "--prefix=$PREFIX" CFLAGS=-O0 --disable-dependency-tracking \
        "--with-openmpi=${MPICC_OF[openmpi]:-no}" "--with-mpich=${MPICC_OF[mpich]:-no}"
    run -t 600 make -s -j 2 -C "$1" install
    rm -rf "$1"
    for host in "${hosts[@]}"; do
        use_host "$host"
        use_installation
    done
}

long_tarball_works_without_its_sources() {
    local name

    needs_first_host
    needs_command pkg-config
    name=multiep-$("$MULTIEP" --version | cut -d ' ' -f 2)
    rm -f "$BUILDDIR/$name.tar.gz"
    run make -s -C "$BUILDDIR" dist
    tar -xf "$BUILDDIR/$name.tar.gz"
    install_and_delete "$name"
}

long_clone_works_without_its_sources() {
    needs_first_host
    needs_command pkg-config
    [[ -e $SRCDIR/.git ]] || skip "the sources are not from git"
    run git clone -q "file://$SRCDIR" clone
    run -t 120 clone/autogen.sh
    install_and_delete clone
}

# Of the tests in the tarball, it runs a few: the rest are the same files as here.
# They run inside this job, so they must not wait for its lock.
long_distcheck() {
    needs_first_host
    run -t 1200 TEST_JOB_UNDER= make -s -j 2 -C "$BUILDDIR" distcheck \
        TEST_FLAGS='examples/thread_comms docs/' \
        DISTCHECK_CONFIGURE_FLAGS="CFLAGS=-O0 --with-openmpi=${MPICC_OF[openmpi]:-no} \
            --with-mpich=${MPICC_OF[mpich]:-no}"
    expect_out '^[1-9][0-9]* passed, 0 failed(,|$)' 1
    expect_out 'archives ready for distribution' 1
}

once_tarball_has_every_source() {
    [[ -e $SRCDIR/.git ]] || skip "the sources are not from git"
    run make -s -C "$BUILDDIR" distdir "distdir=$PWD/dist"
    git -C "$SRCDIR" ls-files | grep -vE '(^|/)\.' | while read -r file; do
        [[ -e dist/$file ]] || fail "make dist leaves out $file; list it in its Makefile.mk"
    done
}

once_recipes_have_the_version() {
    local version

    version=$("$MULTIEP" --version | cut -d ' ' -f 2)
    expect_lines "$SRCDIR/CHANGES.md" "^## $version$" 1
    expect_lines "$SRCDIR/packaging/debian/changelog" "^multiep \($version\)" 1
    expect_lines "$SRCDIR/packaging/conda/recipe.yaml" "version: \"$version\"" 1
    expect_lines "$SRCDIR/packaging/spack/package.py" "multiep-$version.tar|version\(\"$version\"" 2
}

long_debian_package_passes_lintian_and_works() {
    local host

    needs_first_host
    needs_command lintian
    needs_command dh
    run -t 900 make -s -C "$BUILDDIR" deb
    mv "$BUILDDIR"/multiep{_,-dbgsym_}* .
    run -t 300 lintian --fail-on error,warning ./*.changes
    dpkg-deb --extract multiep_*.deb root
    PREFIX=$PWD/root/usr
    for host in "${hosts[@]}"; do
        use_host "$host"
        use_installation
    done
}
