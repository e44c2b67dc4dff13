# adversem run logs.jsonl --out runs/audit --no-train --judge examples/deepeval.yaml
name: deepeval-faithfulness
judge: python:deepeval_judge:faithfulness
columns: [contexts, question]
threshold: 1  # the score is a share of statements, and a supported response has no bad one
remote: true
timeout: 300
