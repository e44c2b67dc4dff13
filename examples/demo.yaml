# The settings of `make demo`, which keep it to a few minutes. Your own log needs none of them.
# Its log is invented: a model wrote it, put errors into it, and labelled it. log.jsonl has it without labels.
ingest:
  test_share: 0.45 # a recommendation needs 30 answers, and this log has 90
  dev_share: 0
generate:
  claims_from_evidence: 0
  attacks: # the rest change the evidence or the whole answer, so that a judge has to read it all again
    - statement_addition
    - detail_addition
    - praise_addition
    - cause_addition
    - overstatement
    - name_swap
    - value_swap
    - predicate_swap
    - markdown_change
    - citation_change
train:
  enabled: true
evaluate:
  judges: [base, "hf:cross-encoder/nli-deberta-v3-xsmall", "overlap:share"]
  explain: 0
