# As the paper has it, but for its models, which are retired.
ingest:
  method: paper
generate:
  backend: llm
  method: paper
  attacks:
    - topic_addition
    - source_addition
    - subevent_addition
    - structure_reversal
    - hedge_keep
    - focus_shift
    - scalar_adverb_negation
    - negation_addition
    - negation_removal
    - scalar_negation
    - hedge_flip
    - entity_keep
    - entity_flip
    - number_keep
    - number_flip
train:
  mixes: [regular, adversarial, proportional]
  rows: all
  epochs: 3
  batch_size: 32
