# One GPU, in mixed precision where it has bf16.
train:
  precision: auto
  batch_size: 32
  max_tokens: 512
  dev_rows: 2000
  processes: 1
