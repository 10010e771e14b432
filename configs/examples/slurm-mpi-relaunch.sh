#!/bin/bash
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gres=gpu:1
#SBATCH --time=20

# Some faults show only across separate launches, so this launches many times and reports the failure rate.
# Load your CUDA and MPI modules first. Arguments go to gpuvet-mpi.
out=results/mpi-$SLURM_JOB_ID
for ((launch = 1; launch <= ${LAUNCHES:-20}; launch++)); do
    srun gpuvet-mpi --label "launch=$launch" --out "$out" "$@"
done
gpuvet report "$out"
