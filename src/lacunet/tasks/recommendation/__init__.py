"""Top-k recommendation on user-item relations: nearest-neighbor candidates and a listwise reranker."""
