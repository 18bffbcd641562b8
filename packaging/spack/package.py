import os

from spack.package import depends_on, license, requires, variant, version
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage


class Multiep(AutotoolsPackage):  # type: ignore[misc]
    """Faster communication for unchanged MPI programs, with an endpoint for each thread."""

    # The tarball from "make dist", in the current directory.
    url = f"file://{os.getcwd()}/multiep-0.2.0.tar.gz"
    manual_download = True

    license("MIT")
    version("0.2.0")

    variant("hwloc", default=True, description="Pin ranks and threads")
    variant("libfabric", default=True, description="Carry messages between nodes")
    variant("reports", default=True, description="Read saved reports, and add source lines")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("mpi")
    depends_on("hwloc@2:", when="+hwloc")
    depends_on("libfabric@1.9:", when="+libfabric")
    depends_on("jansson", when="+reports")
    depends_on("elfutils", when="+reports")

    def configure_args(self) -> list[str]:
        return [
            f"--with-mpi={self.spec['mpi'].mpicc}",
            *self.with_or_without("hwloc", activation_value="prefix"),
            *self.with_or_without("libfabric", activation_value="prefix"),
            *self.with_or_without("jansson", variant="reports"),
            *self.with_or_without("libdw", variant="reports"),
        ]
