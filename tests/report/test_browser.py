"""The report in a real browser. Every test also fails on a console message, a dialog or a request."""

import os
import shutil
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from defusedxml import ElementTree
from fixtures import build_graph, make_planted_partition
from matplotlib.image import imread
from playwright.sync_api import expect, sync_playwright

import lacunet
from lacunet.core.lookup import to_object_array

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
OFFLINE_FLAGS = (
    "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"
)
MARKUP = ["</script><script>alert(1)</script>", '"><img src=x onerror=alert(2)>', "<!--<script>", "__proto__"]
FORMULA = "=1+1"
N_NODES = 240
NAMES = {"n7": "Ünïcode Name", "n8": FORMULA}
CITIES = [f"city {row % 100}" if row % 7 else "unknown" for row in range(N_NODES)]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("there is no Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE_FLAGS.split())


@contextmanager
def open_page(browser, path, width=1280, **options):
    page = browser.new_page(viewport={"width": width, "height": 900}, **options)
    page.set_default_timeout(15_000)
    unexpected_events = []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, unexpected_events.append)
    page.on("request", lambda request: request.url == path.as_uri() or unexpected_events.append(request))
    page.goto(path.as_uri())
    yield page
    page.close()
    assert unexpected_events == []


@pytest.fixture(scope="module")
def report_path(tmp_path_factory):
    return tmp_path_factory.mktemp("report") / "report.html"


@pytest.fixture(scope="module")
def report(report_path):
    edges, group = make_planted_partition(N_NODES)
    ids = [*MARKUP, *(f"n{row}" for row in range(len(MARKUP), N_NODES)), "loner"]
    table = {MARKUP[1]: [*(MARKUP[number] for number in group), None], "cluster": [*CITIES, None]}
    graph = replace(
        build_graph(N_NODES + 1, edges, table=table),
        ids=to_object_array(ids),
        names=to_object_array([NAMES.get(node) for node in ids]),
        # Independent of the column, which would otherwise be excluded as a copy of the labels.
        labels=pl.Series(MARKUP[0], [*([MARKUP[row // 4 % 4]] for row in range(N_NODES)), None]),
    )
    positives = {MARKUP[1]: ["n16", "n8", "n12"]}
    annotations = {MARKUP[0]: ids[:N_NODES:4]}
    return lacunet.write_report(
        graph, report_path, title=MARKUP[0], positives=positives, annotations=annotations, dim=16
    )


@pytest.fixture(scope="module")
def shared_page(browser, report, report_path):
    with open_page(browser, report_path) as page:
        yield page


@pytest.fixture
def page(shared_page):
    shared_page.evaluate("scrollTo(0, 0); openFocus(DEFAULT_ROUTE); renderViews()")
    return shared_page


def get_names(nodes):
    return [NAMES.get(node, node) for node in nodes]


def get_position(page, node):
    """Return a node's position in window coordinates."""
    x, y = page.evaluate("node => new Viewport(state).projectNode(data.ids.indexOf(node))", node)
    box = page.locator("#map").bounding_box()
    return box["x"] + x, box["y"] + y


def get_pixel_color(page, node):
    x, y = get_position(page, node)
    clip = {"x": round(x), "y": round(y), "width": 1, "height": 1}
    page.evaluate("renderViews()")
    return 255 * imread(BytesIO(page.screenshot(clip=clip)))[0, 0, :3]


def assert_labels_are_legible(page, expected):
    expect(page.locator("#annotations text")).to_have_count(len(expected))
    labels = page.locator("#annotations text")
    assert {text[:20] for text in labels.all_text_contents()} == {text[:20] for text in expected}
    boxes = labels.evaluate_all(
        "labels => labels.map(label => label.getBBox()).map(b => [b.x, b.y, b.width, b.height])"
    )
    assert all(x >= 0 and x + width <= page.locator("#map").bounding_box()["width"] for x, _, width, _ in boxes)
    for a, b in combinations(boxes, 2):
        assert any(a[axis] + a[axis + 2] <= b[axis] + 1 or b[axis] + b[axis + 2] <= a[axis] + 1 for axis in (0, 1))


def download_file(page, selector, directory):
    with page.expect_download() as download:
        page.click(selector)
    path = directory / download.value.suggested_filename
    download.value.save_as(path)
    return path


def test_click_lists_and_labels_nearest_neighbors(page, report):
    page.mouse.move(*get_position(page, "n21"))
    expect(page.locator("#tooltip")).to_have_text(f"n21{MARKUP[0]}: {MARKUP[1]}")
    page.mouse.click(*get_position(page, "n21"))
    expect(page.locator("#panel-title")).to_have_text("n21")
    nearest = get_names(node for node, _ in report.embedding.neighbors("n21", 8))
    expect(page.locator("#list span")).to_have_text(nearest)
    assert_labels_are_legible(page, ["n21", *nearest])
    expect(page.get_by_text("Dashed line")).to_be_visible()
    page.locator("#list .row").first.click()
    expect(page.locator("#panel-title")).to_have_text(nearest[0])


def test_double_click_and_right_click_keep_selection(page):
    page.fill("#search", "n21")
    page.keyboard.press("Enter")
    position = get_position(page, page.evaluate("data.ids[getNeighbors(state.node)[0].node]"))
    zoom = page.evaluate("new Viewport(state).zoom")
    page.mouse.click(*position, button="right")
    page.mouse.dblclick(*position)
    page.wait_for_timeout(page.evaluate("CLICK_DELAY_MS") + 50)
    expect(page.locator("#panel-title")).to_have_text("n21")
    assert page.evaluate("state.camera[2]") == pytest.approx(2 * zoom)


@pytest.mark.parametrize(("query", "expected"), [("n10", "n10"), ("UNICODE", NAMES["n7"]), ("alert(1)", MARKUP[0])])
def test_search_selects_node_by_id_or_name(page, query, expected):
    page.fill("#search", query)
    page.keyboard.press("Enter")
    expect(page.locator("#panel-title")).to_have_text(expected)
    expect(page.locator("#annotations text").first).to_contain_text(expected[:20])


def test_search_counts_matches_and_explains_absent_nodes(page):
    page.fill("#search", "n1")
    expected_count = sum(str(row).startswith("1") for row in range(len(MARKUP), N_NODES))
    expect(page.locator("#panel-title")).to_have_text(f"{expected_count} matches")
    page.fill("#search", "nobody")
    expect(page.locator("#panel-notes")).to_have_text("Not found: nobody")
    page.fill("#search", "loner")
    page.keyboard.press("Enter")
    expect(page.locator("#panel-notes")).to_contain_text("not on the map")


def test_pasted_list_is_marked_extended_and_downloaded(page, tmp_path):
    page.fill("#search", "unicode name\nn10, n8 n999\nn1")
    expect(page.locator("#panel-notes")).to_have_text("Not found: n999, n1")
    assert_labels_are_legible(page, get_names(["n7", "n10", "n8"]))
    page.keyboard.down("Shift")
    page.mouse.click(*get_position(page, "n21"))
    page.keyboard.up("Shift")
    expect(page.locator("#list span")).to_have_text(get_names(["n7", "n10", "n8", "n21"]))
    table = pl.read_csv(download_file(page, "#download-csv", tmp_path))
    assert table["id"].to_list() == ["n7", "n10", "n8", "n21"]
    assert table["name"].to_list() == [NAMES["n7"], None, f"'{FORMULA}", None]
    assert table["cluster (column)"].to_list() == [CITIES[row] for row in (7, 10, 8, 21)]


def test_box_selects_enclosed_nodes_and_map_is_exported(page, tmp_path):
    svg = ElementTree.parse(download_file(page, "#download-svg", tmp_path))
    assert len(svg.findall("{*}svg/{*}g/{*}circle")) == N_NODES
    assert MARKUP[2] in [text.text for text in svg.findall(".//{*}text")]
    assert imread(download_file(page, "#download-png", tmp_path)).std() > 0
    box = page.locator("#map").bounding_box()
    page.click("#select")
    page.mouse.move(box["x"] + 3, box["y"] + 3)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 3, box["y"] + box["height"] - 3)
    page.mouse.up()
    expect(page.locator("#panel-notes")).to_have_text(f"{N_NODES} nodes.")
    page.click("#reset")


def test_cluster_opens_searchable_members_and_history_restores_menus(page, report):
    members = report.clusters.filter(cluster=2)["id"].to_list()
    page.locator("[data-coloring=cluster][data-group='2']").click()
    expect(page.locator("#panel-title")).to_have_text("Cluster 2")
    page.click("#copy")
    page.focus("#search")
    page.keyboard.press("ControlOrMeta+V")
    assert sorted(page.input_value("#search").split("\n")) == sorted(get_names(members))
    page.go_back()
    page.fill("#filter", members[-1])
    expect(page.locator("#list span").first).to_have_text(get_names(members)[-1])
    page.select_option("#layout", "PCA")
    page.select_option("#coloring", "evidence")
    page.go_back()
    page.reload()
    expect(page.locator("#coloring")).to_have_value("cluster")
    expect(page.locator("#layout")).to_have_value("PCA")
    expect(page.locator("#panel-title")).to_have_text("Cluster 2")
    page.evaluate("location.hash = 'coloring=__proto__&node=1e9&group=-1&camera=1,x'")
    expect(page.locator("#coloring")).to_have_value("label")
    expect(page.locator("#panel-title")).to_be_hidden()


def test_arrow_keys_reach_every_legend_value(page):
    page.select_option("#coloring", label="cluster (column)")
    page.fill("#filter", "n")
    expect(page.locator("#list span")).to_have_text(["unknown", "(no value)"])
    page.fill("#filter", "")
    for key in ("ArrowDown", "End", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#list span")).to_have_text(["loner"])
    page.keyboard.press("Escape")
    expect(page.locator("#panel-title")).to_be_hidden()
    expect(page.locator("#list")).to_be_focused()


def test_sections_open_their_nodes(page, report):
    proposal = report.proposals.row(-1, named=True)
    page.locator("#proposals [data-finding] button").last.click()
    assert_labels_are_legible(page, get_names([proposal["source"], proposal["target"]]))
    expect(page.locator("#panel-notes p").last).to_have_text(proposal["reasons"].replace("neighbour", "neighbor"))
    expect(page.locator("#panel-notes p").last).to_be_in_viewport(ratio=1)
    page.locator("#missing").get_by_text("No links").click()
    expect(page.locator("#panel-title")).to_have_text("No links")
    assert sorted(page.locator("#list span").all_text_contents()) == ["loner", "n4"]
    page.locator("#predictions [data-group]").click()
    expect(page.locator("#panel-title")).to_contain_text(report.predictions.filter(known=False)["prediction"].item())
    page.locator("#candidates [data-group]").first.click()
    expect(page.locator("#panel-title")).to_have_text(f"candidate for: {MARKUP[1]}")
    assert page.locator("#list span").all_text_contents()[:9] == get_names(report.candidates["id"][:9])
    page.locator("#modules [data-group='2']").click()
    expect(page.locator("#panel-notes")).to_contain_text(f"{len(report.modules.filter(module=2))} nodes")
    member = page.locator(".clusters [data-node]").last
    member.click()
    expect(page.locator("#panel-title")).to_have_text(member.text_content())


def test_markup_in_user_text_is_escaped(page):
    expect(page.locator("h1")).to_have_text(MARKUP[0])
    expect(page.locator("#list span")).to_have_text([*sorted(MARKUP), "(no label)"])
    expect(page.locator("#coloring option").nth(1)).to_have_text(MARKUP[1])
    expect(page.locator(".clusters .chip").first).to_be_visible()
    expect(page.locator("#proposals")).to_contain_text(f"same {MARKUP[1]}")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_point_colors_follow_coloring_and_legend(page):
    page.select_option("#coloring", label="evidence")
    expect(page.locator("#list span")).to_have_text(["links and attributes", "attributes alone", "nothing"])
    np.testing.assert_allclose(get_pixel_color(page, "n21"), [0x3B, 0x6F, 0xD4], atol=30)
    page.locator("#list .row").last.click()
    assert get_pixel_color(page, "n21").min() > 200
    page.click("#theme")
    assert get_pixel_color(page, "n21").max() < 100
    page.click("#theme")


def test_pan_zoom_and_layout_move_points(page):
    start = get_position(page, "n21")
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(start[0] + 30, start[1] + 10, steps=3)
    page.mouse.up()
    assert get_position(page, "n21") == pytest.approx((start[0] + 30, start[1] + 10), abs=1.5)
    offset = np.subtract(get_position(page, "n21"), get_position(page, "n22"))
    page.click("#zoom-in")
    assert np.subtract(get_position(page, "n21"), get_position(page, "n22")) == pytest.approx(1.6 * offset)
    page.click("#reset")
    assert get_position(page, "n21") == pytest.approx(start)
    page.select_option("#layout", "PCA")
    assert get_position(page, "n21") != pytest.approx(start, abs=1)


def test_phone_layout_fits_and_touch_selects_and_zooms(browser, report, report_path):
    with open_page(browser, report_path, 390, has_touch=True, is_mobile=True) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.select_option("#coloring", label="cluster (column)")
        page.evaluate("renderViews(); getElement('explorer').scrollIntoView()")
        assert page.locator("#explorer").bounding_box()["height"] <= 900
        page.touchscreen.tap(*get_position(page, "n21"))
        expect(page.locator("#panel-title")).to_have_text("n21")
        assert_labels_are_legible(page, ["n21", *get_names(node for node, _ in report.embedding.neighbors("n21", 8))])
        page.tap("#reset")
        session = page.context.new_cdp_session(page)
        for event, radius in (("touchStart", 30), ("touchMove", 60), ("touchMove", 90), ("touchEnd", 0)):
            points = [{"x": 195 + sign * radius, "y": 200} for sign in (-1, 1) if radius]
            session.send("Input.dispatchTouchEvent", {"type": event, "touchPoints": points})
        assert page.evaluate("state.camera[2]") == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize(
    "graph",
    [
        build_graph(2, [(0, 1)], directed=True),
        build_graph(3, [], table={"team": ["a", "b", None], "size": [None, None, None]}),
        replace(build_graph(3, [(0, 1)], probabilities=[0.5]), labels=pl.Series("label", [["a"], None, None])),
    ],
    ids=["one edge", "no edges", "one label"],
)
def test_minimal_graphs_render(browser, graph, tmp_path):
    lacunet.write_report(graph, tmp_path / "report.html")
    with open_page(browser, tmp_path / "report.html") as page:
        page.mouse.click(*get_position(page, "0"))
        expect(page.locator("#panel-title")).to_have_text("0")
        expect(page.locator("body")).to_contain_text("too few links")


def test_sampled_map_says_that_search_covers_the_sample(browser, tmp_path, monkeypatch):
    monkeypatch.setattr("lacunet.report.map_data.MAX_NODES", 150)
    lacunet.write_report(build_graph(160, make_planted_partition(160)[0]), tmp_path / "report.html", dim=8)
    with open_page(browser, tmp_path / "report.html") as page:
        page.fill("#search", "nobody")
        expect(page.locator("#panel-notes")).to_have_text("Not found in the map's sample: nobody")
