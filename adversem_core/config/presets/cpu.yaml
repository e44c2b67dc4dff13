# Small steps in full precision.
train:
  precision: fp32
  batch_size: 16
  processes: 1
