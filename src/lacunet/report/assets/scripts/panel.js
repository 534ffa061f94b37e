// The view beside the map: the legend, or the nodes in focus.

const MIN_FILTERED_LEGEND_SIZE = 20;
const MAX_VALUES_PER_COLORING = 12;
const panelList = new VirtualList(getElement("list"));

function createRow(color, text, annotation, isMissing = false) {
  return createElement(
    "div",
    { className: isMissing ? "row missing" : "row", title: text },
    createElement("i", { className: "swatch", style: `background: ${color}` }),
    createElement("span", {}, text),
    createElement("small", {}, annotation),
  );
}

function describeNodeList(state, nodes, annotateNode) {
  const { codes } = getColoring(state);
  const getCode = (node) => (getFocusKey(state) === "group" ? state.group : codes[node]);
  return {
    items: nodes,
    nodes,
    createRow: (node) => createRow(getColors(state)[getCode(node)], getName(node), annotateNode(node)),
    activate: openNode,
  };
}

const formatDegree = (node) => formatCount(degrees[node], "link");
const formatIdOrDegree = (node) => (getName(node) === data.ids[node] ? formatDegree(node) : data.ids[node]);

function describeFilteredNodes(state, nodes, annotateNode, order = "") {
  const term = state.filter.trim();
  const matches = term ? filterNodes(nodes, term) : nodes;
  const count = (term ? `${formatNumber(matches.length)} of ` : "") + formatCount(nodes.length, "node");
  const offMapCount = nodes.filter((node) => !hasPosition(node)).length;
  return {
    ...describeNodeList(state, matches, annotateNode),
    notes: [
      `${count}${isSample ? " in the map's sample" : ""}${order && `, ${order}`}.`,
      offMapCount && `${formatNumber(offMapCount)} without a vector, and so not on the map.`,
    ],
    hasFilter: true,
  };
}

function describeLegend(state) {
  const { groups, values, counts, description } = getColoring(state);
  const term = foldText(state.filter.trim());
  const items = term ? groups.filter((group) => foldText(values[group]).includes(term)) : groups;
  return {
    notes: [description, !items.length && "No such value."],
    items,
    createRow: (group) => createRow(getColors(state)[group], values[group], formatNumber(counts[group]), !group),
    activate: (group) => openFocus({ group }),
    hasFilter: groups.length >= MIN_FILTERED_LEGEND_SIZE,
  };
}

function describeGroup(state) {
  const { name, values, confidences, isRanked, hasNamedGroups } = getColoring(state);
  const title = hasNamedGroups && state.group ? values[state.group] : `${name}: ${values[state.group]}`;
  const nodes = getMarkedNodes(state);
  if (confidences && state.group) {
    return { title, ...describeFilteredNodes(state, nodes, (node) => `${confidences[node]}%`, "most confident first") };
  }
  const order = isRanked && state.group ? "best first" : "most linked first";
  return { title, ...describeFilteredNodes(state, nodes, formatDegree, order) };
}

function describeSelection(state) {
  return { title: "Selection", ...describeFilteredNodes(state, state.selection, formatIdOrDegree) };
}

function describeMatches(state) {
  if (!state.query.trim()) return describeLegend(state);
  const { nodes, unmatchedTerms } = searchNodes(state.query);
  const scope = isSample ? " in the map's sample" : "";
  return {
    title: formatCount(nodes.length, "match", "matches"),
    notes: [unmatchedTerms.length && `Not found${scope}: ${formatList(unmatchedTerms, 30)}`],
    ...describeNodeList(state, nodes, formatIdOrDegree),
  };
}

function describeFinding(state) {
  const { title, nodes, notes } = data.findings[state.finding];
  return { title, notes, ...describeNodeList(state, nodes, formatIdOrDegree) };
}

function createValueTable(node) {
  const rows = [...colorings.values()]
    .sort((a, b) => a.isInput - b.isInput) // the results first
    .filter((coloring) => coloring.isListed && (coloring.isInput || coloring.codes[node]))
    .flatMap((coloring) => {
      const groups = coloring.getGroups(node);
      const buttons = groups.slice(0, MAX_VALUES_PER_COLORING).map((group) => {
        const onclick = () => openFocus({ coloring: coloring.key, group });
        return createElement("button", { className: "link", onclick }, coloring.values[group]);
      });
      const suffixes = [
        !groups.length && coloring.missingLabel,
        groups.length > buttons.length && `and ${formatNumber(groups.length - buttons.length)} more`,
        coloring.confidences && `${coloring.confidences[node]}% confidence`,
      ];
      const suffix = createElement("i", {}, suffixes.filter(Boolean).join(" "));
      return [createElement("dt", {}, coloring.name), createElement("dd", {}, ...buttons, suffix)];
    });
  return createElement("dl", {}, ...rows);
}

function describeNode(state) {
  const { node } = state;
  const nearest = new Map(getNeighbors(node).map((neighbor) => [neighbor.node, neighbor]));
  const annotateNeighbor = (other) =>
    (nearest.get(other).isLinked ? "linked · " : "") + nearest.get(other).similarity.toFixed(2);
  return {
    ...describeNodeList(state, [...nearest.keys()], annotateNeighbor),
    title: getName(node),
    notes: [
      (getName(node) === data.ids[node] ? "" : `${data.ids[node]} · `) + formatDegree(node),
      hasPosition(node)
        ? `The most similar nodes${isSample ? " in the sample" : ""}, by cosine (1 is identical):`
        : "It has neither links nor attributes, so it is not on the map.",
    ],
    nodes: getMarkedNodes(state),
    details: createValueTable(node),
  };
}

// Return the panel's content. `nodes` is what Copy and CSV export.
function describePanel(state) {
  const describers = {
    node: describeNode,
    finding: describeFinding,
    query: describeMatches,
    selection: describeSelection,
    group: describeGroup,
  };
  return (describers[getFocusKey(state)] ?? describeLegend)(state);
}

addView(["coloring", "filter", ...FOCUS_KEYS, ...THEME_KEYS], (state) => {
  const content = describePanel(state);
  const panel = getElement("panel");
  const hadFocus = panel.contains(document.activeElement);
  getElement("panel-header").hidden = !content.title;
  getElement("panel-title").textContent = content.title ?? "";
  const notes = content.notes.filter(Boolean).map((text) => createElement("p", {}, text));
  getElement("panel-notes").replaceChildren(...notes);
  getElement("panel-actions").hidden = !content.nodes?.length;
  getElement("status").textContent = "";
  getElement("filter").hidden = !content.hasFilter;
  getElement("details").replaceChildren(content.details ?? "");
  panel.classList.toggle("has-details", Boolean(content.details));
  panel.scrollTop = 0;
  panelList.show({ ...content, key: [content.title ?? state.coloring, state.query, state.filter].join("\n") });
  // The focused element may be gone, and the keyboard must stay in the panel.
  if (hadFocus && !(panel.contains(document.activeElement) && document.activeElement.checkVisibility())) {
    getElement(content.items.length ? "list" : "close").focus({ preventScroll: true });
  }
});
