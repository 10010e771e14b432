#!/bin/bash
#SBATCH --gres=gpu:1
#SBATCH --time=30

# Stops the job with an explanation, instead of letting it fail hours later on a bad card.
module load cuda
gpuvet run --label "partition=$SLURM_JOB_PARTITION" || exit
gpuvet exec -- ./my-program
