"""Testing judges: what they are asked, their cached verdicts, the gate, and comparing runs."""
