// The menus, the text fields and the buttons: their handlers, and the view that keeps them equal to the state.

getElement("layout").append(...layouts.keys().map((name) => new Option(name, name)));
for (const [label, isInput] of [
  ["From your data", true],
  ["Computed by Lacunet", false],
]) {
  const options = [...colorings.values()].filter((coloring) => coloring.isInput === isInput);
  const group = createElement("optgroup", { label }, ...options.map(({ name, key }) => new Option(name, key)));
  if (options.length) getElement("coloring").append(group);
}

function renderControls(state) {
  for (const [id, key] of Object.entries({
    layout: "layout",
    coloring: "coloring",
    search: "query",
    filter: "filter",
  })) {
    if (getElement(id).value !== state[key]) getElement(id).value = state[key];
  }
  getElement("select").ariaPressed = state.isSelecting;
  getElement("theme").ariaPressed = state.isDark;
}
addView(["layout", "coloring", "query", "filter", "isSelecting", "isDark"], renderControls);

getElement("layout").onchange = ({ target: { value: layout } }) =>
  navigate({ layout, camera: fitFocus({ ...state, layout }) });
getElement("coloring").onchange = ({ target }) =>
  navigate({ coloring: target.value, group: null, filter: "", camera: state.group === null ? state.camera : null });
getElement("zoom-in").onclick = () => transformCamera(ZOOM_STEP);
getElement("zoom-out").onclick = () => transformCamera(1 / ZOOM_STEP);
getElement("reset").onclick = () => openFocus({ isSelecting: false });
getElement("select").onclick = () => setState({ isSelecting: !state.isSelecting });
getElement("theme").onclick = () => setState({ isDark: !state.isDark });
getElement("close").onclick = closeFocus;
getElement("filter").oninput = ({ target }) => setState({ filter: target.value });
getElement("search").oninput = ({ target }) => {
  // Only the first keystroke of a search is a new entry of the history.
  const update = getFocusKey(state) === "query" ? setState : navigate;
  update({ node: null, finding: null, query: target.value, filter: "", camera: null });
};

// Open the best match, or fit the map to a list.
function submitQuery() {
  if (!state.query.trim()) return;
  const { nodes, isList } = searchNodes(state.query);
  if (isList) openFocus({ query: state.query });
  else openNode(nodes[0]);
}

getElement("explorer").onkeydown = (event) => {
  const isInTextField = event.target.matches("#search, #filter");
  if (event.key === "Escape") {
    closeFocus();
  } else if (isInTextField && event.key === "ArrowDown") {
    renderViews();
    getElement("list").focus();
  } else if (event.target.id === "search" && event.key === "Enter" && !event.isComposing) {
    submitQuery();
  } else {
    return;
  }
  event.preventDefault();
};

// The sections below the map refer to nodes, groups and findings by data attributes.
getElement("sections").onclick = ({ target }) => {
  const { node, finding, coloring, group } =
    target.closest("[data-node], [data-finding], [data-coloring]")?.dataset ?? {};
  if (node) openFocus({ node: Number(node) });
  else if (finding) openFocus({ finding: Number(finding) });
  else if (coloring) openFocus({ coloring, group: group ? Number(group) : null });
  else return;
  renderViews();
  getElement("list").focus({ preventScroll: true });
  getElement("explorer").scrollIntoView({ block: "nearest" });
};
