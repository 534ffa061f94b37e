import re

import numpy as np
from fixtures import build_graph
from vectors import build_embedding, make_blobs


def extract_text(html):
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]*>", " ", html, flags=re.DOTALL).split())


def test_graph_html_shows_missing_data():
    html = build_graph(4, [(0, 1), (1, 2)], table={"<img src=x>": ["a", None, None, "a"]})._repr_html_()
    assert "<img" not in html
    assert "No links 25% 1 One link only 50% 2" in extract_text(html)
    assert "&lt;img src=x&gt; categories 50% 2" in extract_text(html)


def test_embedding_html_shows_evidence_and_points():
    html = build_embedding([*make_blobs(9)[0], np.zeros(16)], notes=("<script>",))._repr_html_()
    assert "links alone 90% 9 nothing 10% 1" in extract_text(html)
    assert html.count("<circle") == 9
    assert "<script" not in html
