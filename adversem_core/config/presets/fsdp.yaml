# Every GPU of one machine, with the model sharded over them.
train:
  precision: auto
  batch_size: 32
  max_tokens: 512
  dev_rows: 2000
  processes: gpus
  fsdp: true
  gradient_checkpointing: true
