"""Parse text into Abstract Meaning Representation (AMR) graphs, and realize graphs as text."""
