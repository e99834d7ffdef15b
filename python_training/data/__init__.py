"""From photos and ratings to batches."""
