"""Reading and writing embeddings."""
