"""Embeddings and predictions for imperfect graphs: missing or uncertain edges, and missing attribute values."""

# Lazy imports keep the command line quick to start.
lazy from lacunet.core.embedding import Embedding
lazy from lacunet.core.exceptions import InputError, LacunetError, OutputError, TooLargeError
lazy from lacunet.core.graph import Graph
lazy from lacunet.distributed.embed import embed_on_cluster
lazy from lacunet.embedding.aane import AANE
lazy from lacunet.embedding.abrw import ABRW
lazy from lacunet.embedding.attrpure import AttrPure
lazy from lacunet.embedding.base import EmbeddingMethod
lazy from lacunet.embedding.blend.estimator import Blend
lazy from lacunet.embedding.deepwalk import DeepWalk
lazy from lacunet.embedding.line import LINE
lazy from lacunet.embedding.node2vec import Node2Vec
lazy from lacunet.embedding.registry import embed
lazy from lacunet.embedding.sage import SAGE
lazy from lacunet.embedding.tadw import TADW
lazy from lacunet.embedding.transformer import NodeEmbeddingTransformer
lazy from lacunet.embedding.urge import URGE
lazy from lacunet.evaluation.sweep import evaluate
lazy from lacunet.evaluation.user_methods import NodeScorer, PairScorer
lazy from lacunet.io.graph.reader import read_graph
lazy from lacunet.io.vectors.reader import read_vectors
lazy from lacunet.proximity.jaccard import expected_jaccard
lazy from lacunet.proximity.pagerank import walk_with_restart
lazy from lacunet.proximity.transition import transition_matrix
lazy from lacunet.proximity.worlds import sample_worlds, world_probability
lazy from lacunet.report.curves import plot_curves
lazy from lacunet.report.figures import plot_map
lazy from lacunet.report.page import write_report
lazy from lacunet.tasks.clustering.cluster import cluster
lazy from lacunet.tasks.denoising.denoise import denoise
lazy from lacunet.tasks.export.graphml import export
lazy from lacunet.tasks.imputation.imputer import impute
lazy from lacunet.tasks.link_prediction.links import links
lazy from lacunet.tasks.link_prediction.predictor import LinkPredictor
lazy from lacunet.tasks.module_detection.modules import modules
lazy from lacunet.tasks.node_prediction.classification import classify
lazy from lacunet.tasks.node_prediction.predictor import NodePredictor, predict
lazy from lacunet.tasks.ranking.rank import rank
lazy from lacunet.tasks.result import ResultTable
lazy from lacunet.tasks.saved_models import load_model
lazy from lacunet.tasks.similarity_search import neighbors

__version__ = "0.1.0"

__all__ = [
    "AANE",
    "ABRW",
    "LINE",
    "SAGE",
    "TADW",
    "URGE",
    "AttrPure",
    "Blend",
    "DeepWalk",
    "Embedding",
    "EmbeddingMethod",
    "Graph",
    "InputError",
    "LacunetError",
    "LinkPredictor",
    "Node2Vec",
    "NodeEmbeddingTransformer",
    "NodePredictor",
    "NodeScorer",
    "OutputError",
    "PairScorer",
    "ResultTable",
    "TooLargeError",
    "classify",
    "cluster",
    "denoise",
    "embed",
    "embed_on_cluster",
    "evaluate",
    "expected_jaccard",
    "export",
    "impute",
    "links",
    "load_model",
    "modules",
    "neighbors",
    "plot_curves",
    "plot_map",
    "predict",
    "rank",
    "read_graph",
    "read_vectors",
    "sample_worlds",
    "transition_matrix",
    "walk_with_restart",
    "world_probability",
    "write_report",
]
