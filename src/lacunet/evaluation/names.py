"""The names of the scores and baselines. This module imports nothing, so `--help` can list them cheaply."""

# A task is one computation that yields one or two scores. Task names are part of the checkpoint's keys.
TASK_BY_SCORE = {
    "link_auc": "links",
    "link_ap": "links",
    "link_hits": "hits",
    "mrr": "ranking",
    "hits_at_k": "ranking",
    "recall_at_k": "ranking",
    "ndcg_at_k": "ranking",
    "micro_f1": "classes",
    "macro_f1": "classes",
    "softmax_micro_f1": "softmax",
    "softmax_macro_f1": "softmax",
    "knn_micro_f1": "knn",
    "knn_macro_f1": "knn",
    "pair_f1": "clusters",
    "pair_ap": "pairs",
    "search_precision": "search",
}
LINK_TASKS = frozenset({"links", "hits", "ranking"})
LABEL_TASKS = frozenset({"classes", "softmax", "knn"})
GROUP_TASKS = frozenset({"clusters", "pairs", "search"})

# The methods that use no embedding, and the tasks that each supports.
TASKS_BY_BASELINE = {
    **dict.fromkeys(("links", "popularity", "adamic-adar", "resource-allocation"), LINK_TASKS),
    **dict.fromkeys(("predict", "label-propagation", "ubayes+"), frozenset({"classes"})),
    **dict.fromkeys(("mcl", "pkwikcluster"), frozenset({"clusters"})),
    "mostprobpath": frozenset({"search"}),
}
