"""Loading a model file of any type."""

from lacunet.io.archive import read_file_type
from lacunet.io.writers.atomic import PathLike
lazy from lacunet.embedding.blend.estimator import Blend
lazy from lacunet.embedding.blend.estimator import load_model as load_blend
lazy from lacunet.tasks.link_prediction.predictor import LinkPredictor
lazy from lacunet.tasks.node_prediction.predictor import NodePredictor


def load_model(path: PathLike) -> Blend | LinkPredictor | NodePredictor:
    """Read a model that an estimator's `save` or a command's `--model` wrote.

    Parameters
    ----------
    path : str or Path
        The model file. A corrupt file, or one of a newer format version, raises `InputError`.

    Returns
    -------
    Blend, LinkPredictor or NodePredictor
        The fitted model that the file holds.

    Examples
    --------
    >>> import lacunet
    >>> lacunet.Blend(dim=4).fit(lacunet.read_graph([("a", "b"), ("b", "c")])).save("model.npz")
    >>> lacunet.load_model("model.npz").embedding_.ids.tolist()
    ['a', 'b', 'c']
    """
    match read_file_type(path, "a Lacunet model file"):
        case "node predictor":
            return NodePredictor.load(path)
        case "link predictor":
            return LinkPredictor.load(path)
    return load_blend(path)  # for any other type, its error names the type
