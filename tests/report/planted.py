"""As planted.c, through mpi4py."""

import os
import time
from array import array

from mpi4py import MPI


def total():
    MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, array("i", [0]))


def even_phase():
    time.sleep(0.005)
    total()


def uneven_phase():
    time.sleep(0.05 if MPI.COMM_WORLD.rank == 1 or "BALANCED" in os.environ else 0.001)
    total()  # the late line


for _ in range(10):
    even_phase()
    uneven_phase()
