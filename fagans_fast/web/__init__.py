"""The Studio and the HTTP API, and what the study's server shares with them."""
