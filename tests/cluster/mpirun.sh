#!/usr/bin/env bash
# Open MPI's mpirun for tests: on this machine alone, with any number of ranks, and in a container too.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
export OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_mpi_yield_when_idle=1
export ASAN_OPTIONS=detect_leaks=0  # Open MPI does not free all that it allocates.
exec mpirun --quiet --oversubscribe --bind-to none "$@"
