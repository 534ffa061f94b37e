// The views above the canvas: lines, markers and labels as SVG, the hint, and the pointer's feedback.

const MAX_LABELED_NODES = 120;
const REQUIRED_LABEL_GAPS = [9, 22, 38, 56, 76, 98, 122];

function createLine([x1, y1], [x2, y2], attributes) {
  return createSvgElement("line", { x1, y1, x2, y2, ...attributes });
}

function createMarker(state, viewport, node, extraRadius) {
  const [cx, cy] = viewport.projectNode(node);
  const fill = getColors(state)[getColoring(state).codes[node]];
  const r = Math.max(3, viewport.radius) + extraRadius;
  return createSvgElement("circle", { cx, cy, r, fill, stroke: getTheme(state).text, "stroke-width": 1.5 });
}

function createLabels(labels, theme) {
  const leaders = labels
    .filter((label) => label.needsLeader)
    .map(({ anchor, x, y, width, height }) => {
      const end = [clamp(anchor.x, x - width / 2, x + width / 2), clamp(anchor.y, y - height / 2, y + height / 2)];
      return createLine([anchor.x, anchor.y], end, { stroke: theme.text, "stroke-width": 0.5, opacity: 0.5 });
    });
  const texts = labels.map(({ x, y, text }) => createSvgElement("text", { x, y: y + 4 }, text));
  const attributes = {
    style: `font: ${LABEL_FONT}`,
    fill: theme.text,
    stroke: theme.background,
    "stroke-width": 3.5,
    "stroke-linejoin": "round",
    "paint-order": "stroke",
    "text-anchor": "middle",
  };
  return [...leaders, createSvgElement("g", attributes, ...texts)];
}

// Return where the segment from `origin` to `point` leaves the map, or `point` if it is within the map.
function clipSegment(origin, point, { width, height }) {
  const clipped = [clamp(point[0], 0, width), clamp(point[1], MAP_PADDING.y, height - MAP_PADDING.y)];
  const fractions = [0, 1].map((axis) => (clipped[axis] - origin[axis]) / (point[axis] - origin[axis]) || 1);
  const fraction = clamp(Math.min(...fractions), 0, 1);
  return origin.map((value, axis) => value + fraction * (point[axis] - value));
}

// Draw `center` joined to each of `others`, which are {node, isLinked}, and name them all.
function createStar(state, viewport, center, others) {
  const theme = getTheme(state);
  const origin = viewport.projectNode(center);
  const lines = others.map(({ node, isLinked }) => {
    const dashes = isLinked ? "none" : "4 4";
    return createLine(origin, viewport.projectNode(node), {
      stroke: theme.text,
      opacity: 0.65,
      "stroke-dasharray": dashes,
    });
  });
  const nodes = [center, ...others.map(({ node }) => node)];
  const isCenterVisible = viewport.isInBox(center);
  const anchors = nodes
    .filter((node) => isCenterVisible || viewport.isInBox(node))
    .map((node) => {
      const point = viewport.projectNode(node);
      const [x, y] = viewport.isInBox(node) ? point : clipSegment(origin, point, viewport);
      return { text: getName(node), x, y };
    });
  return [
    ...lines,
    ...nodes.toReversed().map((node) => createMarker(state, viewport, node, node === center ? 3 : 1)),
    ...createLabels(placeLabels(anchors, REQUIRED_LABEL_GAPS, viewport), theme),
  ];
}

function createOverlay(state) {
  const viewport = new Viewport(state);
  if (state.node !== null) {
    return hasPosition(state.node) ? createStar(state, viewport, state.node, getNeighbors(state.node)) : [];
  }
  if (state.finding !== null) {
    const { nodes, isLinked } = data.findings[state.finding];
    const [center, ...others] = nodes.filter(hasPosition);
    return center === undefined
      ? []
      : createStar(
          state,
          viewport,
          center,
          others.map((node) => ({ node, isLinked })),
        );
  }
  const markedNodes = getMarkedNodes(state);
  const visibleNodes = (markedNodes ?? positionedNodes)
    .values()
    .filter((node) => hasPosition(node) && viewport.isInBox(node))
    .take(MAX_LABELED_NODES + 1)
    .toArray();
  if (visibleNodes.length <= MAX_LABELED_NODES) {
    const anchors = visibleNodes.map((node) => {
      const [x, y] = viewport.projectNode(node);
      return { text: getName(node), x, y };
    });
    const gaps = markedNodes && anchors.length <= 20 ? REQUIRED_LABEL_GAPS : [6];
    return createLabels(placeLabels(anchors, gaps, viewport), getTheme(state));
  }
  const coloring = getColoring(state);
  const anchors = (markedNodes ? [] : findGroupAnchors(coloring, viewport.positions))
    .map(({ group, x, y }) => ({ text: coloring.values[group], x: viewport.projectX(x), y: viewport.projectY(y) }))
    .filter(({ x, y }) => x > 0 && x < viewport.width && y > 0 && y < viewport.height);
  return createLabels(placeLabels(anchors, [0], viewport), getTheme(state));
}

addView(MAP_KEYS, (state) => {
  getElement("overlay").setAttribute("viewBox", `0 0 ${state.size.width} ${state.size.height}`);
  getElement("annotations").replaceChildren(...createOverlay(state));
});

addView(["isSelecting", ...FOCUS_KEYS], (state) => {
  const topic = state.isSelecting ? "selecting" : (state.node ?? state.finding) === null ? "map" : "lines";
  for (const hint of getElement("hint").children) hint.hidden = hint.dataset.topic !== topic;
});

addView(["hover", "selectionBox"], (state) => {
  const { hover, selectionBox, size } = state;
  const feedback = getElement("feedback");
  const tooltip = getElement("tooltip");
  feedback.replaceChildren();
  if (selectionBox) {
    const [x0, y0, x1, y1] = selectionBox;
    feedback.append(createSvgElement("path", { d: `M${x0} ${y0}H${x1}V${y1}H${x0}Z` }));
  }
  tooltip.hidden = !hover;
  getElement("map").style.cursor = hover ? "pointer" : "";
  if (!hover) return;
  const { node, x, y } = hover;
  const coloring = getColoring(state);
  feedback.append(createMarker(state, new Viewport(state), node, 2));
  tooltip.replaceChildren(
    createElement("b", {}, getName(node)),
    getName(node) === data.ids[node] ? "" : ` (${data.ids[node]})`,
    createElement("div", {}, `${coloring.name}: ${formatList(coloring.getValues(node), 5) || coloring.missingLabel}`),
  );
  tooltip.style.left = `${clamp(x + 14, 0, size.width - tooltip.offsetWidth - 24)}px`;
  tooltip.style.top = `${y + 90 > size.height ? y - tooltip.offsetHeight - 10 : y + 16}px`;
});
