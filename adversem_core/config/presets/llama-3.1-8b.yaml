# The paper's open model, epochs and batch. The model is gated, so set HF_TOKEN.
train:
  base_model: meta-llama/Llama-3.1-8B-Instruct
  tuning: lora
  learning_rate: 1e-4
  epochs: 3
  batch_size: 32
  accumulation: 2
  gradient_checkpointing: true
  precision: bf16
  max_tokens: 1024
