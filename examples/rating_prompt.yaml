# A prompt that asks for a rating, as a team might run it in production.
name: groundedness-v3
judge: llm:gpt-6-luna
messages:
  - role: system
    content: You check whether an answer keeps to its sources.
  - role: user
    content: |
      Question: {question}

      Sources:
      {contexts}

      Answer: {claim}

      Reply in JSON, like {"reasons": "...", "rating": 3}, where 1 is invented and 5 is fully backed.
context_format: "[{number}] {text}"
field: rating
scale: [1, 5]
threshold: 4
