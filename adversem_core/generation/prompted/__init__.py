"""The back ends that prompt a language model: llm, hybrid and direct."""
