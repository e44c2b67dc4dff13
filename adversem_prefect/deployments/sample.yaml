# What `adversem serve` runs when given no file. Copy it to start your own; see docs/service.md.
datasets:
  sample: # with no source, the bundled claims
generators:
  embedded: {backend: embedded}
judges:
  nli: hf:cross-encoder/nli-deberta-v3-small
  hardened: {train: cross-encoder/nli-deberta-v3-small}

schedule: 0 6 * * MON
gate: 0.8
keep: 8
