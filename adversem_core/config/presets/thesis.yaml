# The best model of the thesis on semantic claim verification, with its settings.
train:
  base_model: google-bert/bert-base-cased
  architecture: sembert
  tags: tags1
  join: linear
  tag_size: 10
  max_propositions: 12
  tuning: full
  dropout: true
  max_tokens: 250
  epochs: 4
  batch_size: 20
  learning_rate: 2e-5
