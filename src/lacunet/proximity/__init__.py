"""Node proximities on uncertain graphs: transition matrix, expected Jaccard, personalized PageRank, random walks."""
