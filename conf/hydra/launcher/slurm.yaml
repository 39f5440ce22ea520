# `hydra/launcher=slurm`: submitit_slurm with resources that fit a run on MovieLens-1M.
# It combines with any experiment. Override as in `hydra.launcher.partition=short`.
defaults:
  - submitit_slurm

cpus_per_task: 2
mem_gb: 8
timeout_min: 120
array_parallelism: 64
stderr_to_stdout: true
# Trained models are cached, so a job that reaches its time limit gets further the next time.
max_num_timeout: 2
additional_parameters:
  requeue: true
