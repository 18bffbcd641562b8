"""laplace.py POINTS_PER_SIDE SOLVES [PETSC OPTIONS]: solves a 5-point Laplacian again and again."""

import sys

import petsc4py

petsc4py.init(sys.argv)
from petsc4py import PETSc  # It reads the options as it is imported.

side, solves = int(sys.argv[1]), int(sys.argv[2])
matrix = PETSc.Mat().createAIJ([side * side, side * side], nnz=(5, 2))
for row in range(*matrix.getOwnershipRange()):
    y, x = divmod(row, side)
    inside = ((y > 0, -side), (x > 0, -1), (x < side - 1, 1), (y < side - 1, side))
    columns = [row + step for exists, step in inside if exists]
    matrix.setValues(row, [row] + columns, [4] + [-1] * len(columns))
matrix.assemble()

solution, source = matrix.createVecs()
source.set(1)
solver = PETSc.KSP().create()
solver.setOperators(matrix)
solver.setTolerances(rtol=1e-8)
solver.setFromOptions()
for _ in range(solves):
    solver.solve(source, solution)
PETSc.Sys.Print(f"{solver.getIterationNumber()} iterations, norm {solution.norm()!r}")
