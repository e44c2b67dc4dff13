# The settings behind the training figures in docs/results.md.
train:
  batch_size: 32
  steps: 440
  checkpoint_every: 110
  dev_rows: 600
  rounds: 2
