# Written by `wasmpi wrappers`, which replaces it. Use: cmake -B build --toolchain THIS_FILE
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR wasm64)

# These compilers have MPI built in, which find_package(MPI) detects.
set(CMAKE_C_COMPILER "${CMAKE_CURRENT_LIST_DIR}/mpicc")
set(CMAKE_CXX_COMPILER "${CMAKE_CURRENT_LIST_DIR}/mpicxx")
set(CMAKE_Fortran_COMPILER "${CMAKE_CURRENT_LIST_DIR}/mpifort")
set(MPIEXEC_EXECUTABLE "${CMAKE_CURRENT_LIST_DIR}/mpiexec" CACHE FILEPATH "Runs MPI programs")

# For find_library(m).
list(APPEND CMAKE_LIBRARY_PATH "${CMAKE_CURRENT_LIST_DIR}")

# Lets try_run() and tests without mpiexec start a program as one rank.
set(CMAKE_CROSSCOMPILING_EMULATOR "${MPIEXEC_EXECUTABLE};-n;1")
