# The settings behind the figures in docs/results.md for a short training on a CPU.
train:
  steps: 100
  share: 0.4
  dev_rows: 0
evaluate:
  per_attack: 80
