"""Training, distillation, saved runs, sweeps and results."""
