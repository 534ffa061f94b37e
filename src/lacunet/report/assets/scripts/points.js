// The view of the points, on the canvas.

const MAP_KEYS = ["coloring", ...FOCUS_KEYS, ...VIEWPORT_KEYS, ...THEME_KEYS];

const isGray = (color) => color === data.missingColor || color === data.otherColor;

const buildLayers = memoizeLast((coloring, colors, theme, markedNodes, group) => {
  if (!markedNodes) {
    const isGrayCode = coloring.colors.map(isGray);
    return [true, false].map((isBackground) => {
      const nodes = positionedNodes.filter((node) => isGrayCode[coloring.codes[node]] === isBackground);
      return { nodes, colors, opacity: 0.88, minRadius: 0 };
    });
  }
  // Members of overlapping groups take the open group's color, and gray would not stand out.
  const markedColors = colors.map((_, code) =>
    isGray(coloring.colors[group ?? code]) ? theme.text : colors[group ?? code],
  );
  const nodes = Uint32Array.from(markedNodes).filter(hasPosition);
  return [
    { nodes: positionedNodes, colors, opacity: positionedCount > 20_000 ? 0.08 : 0.2, minRadius: 0 },
    { nodes, colors: markedColors, opacity: 1, minRadius: nodes.length > 1000 ? 1.2 : 3 },
  ];
});

// Return the layers of points from back to front. A node's color is `colors[coloring.codes[node]]`.
function getLayers(state) {
  const group = getFocusKey(state) === "group" ? state.group : null;
  return buildLayers(getColoring(state), getColors(state), getTheme(state), getMarkedNodes(state), group);
}

const getPainter = memoizeLast(
  (size, pixelRatio) => new Painter(getElement("map"), size.width * pixelRatio, size.height * pixelRatio),
);

addView(MAP_KEYS, (state) => {
  const pixelRatio = Math.min(2, devicePixelRatio);
  const painter = getPainter(state.size, pixelRatio);
  const viewport = new Viewport(state);
  const { positions } = viewport;
  const { codes } = getColoring(state);
  painter.clear(Painter.parseColor(getTheme(state).background));
  for (const { nodes, colors, opacity, minRadius } of getLayers(state)) {
    const pixels = Int32Array.from(colors, Painter.parseColor);
    painter.setBrush(Math.max(minRadius, viewport.radius) * pixelRatio, opacity);
    for (let index = 0; index < nodes.length; index++) {
      const node = nodes[index];
      const x = viewport.projectX(positions[2 * node]) * pixelRatio;
      painter.drawPoint(x, viewport.projectY(positions[2 * node + 1]) * pixelRatio, pixels[codes[node]]);
    }
  }
  painter.flush();
});
