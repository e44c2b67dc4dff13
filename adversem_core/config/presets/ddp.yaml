# Every GPU of one machine, each with a whole copy of the model.
train:
  precision: auto
  batch_size: 32
  max_tokens: 512
  dev_rows: 2000
  processes: gpus
