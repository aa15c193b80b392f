#!/usr/bin/env bash
# One learner, and an actor for each of the job's other tasks. Run from a shared file system:
#   snakepit credentials keys && sbatch train.sbatch --preset perfect --time 1h
#SBATCH --ntasks=15
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@60
set -uo pipefail
stopped=75 port=$((20000 + SLURM_JOB_ID % 10000))

snakepit learner --listen "0.0.0.0:$port" --credentials keys/learner --stopped-status $stopped "$@" &
learner=$!
srun --ntasks $((SLURM_NTASKS - 1)) \
  snakepit actor --learner "$(hostname):$port" --credentials keys/actor --give-up-after 2m &

# A signal ends the first wait early; the second lasts until the run is saved.
trap 'kill -USR1 $learner; wait $learner; status=$?' USR1 TERM
wait $learner
: "${status:=$?}"
if ((status == stopped)); then
  exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
