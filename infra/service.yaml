# The service file that compose.yaml and the Kubernetes pools mount. See docs/service.md.
datasets:
  sample: # with no source, the bundled claims
judges:
  nli: hf:cross-encoder/nli-deberta-v3-small
  hardened: {train: cross-encoder/nli-deberta-v3-small}
schedule: 0 6 * * MON
keep: 8
pools:
  cpu: adversem-cpu
  gpu: adversem-gpu
