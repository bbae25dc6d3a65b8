"""The models, and the batches they read."""
