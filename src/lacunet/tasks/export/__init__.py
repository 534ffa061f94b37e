"""Converting a graph for other tools: NetworkX, PyTorch Geometric and GraphML."""
