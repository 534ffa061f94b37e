// Exports: nodes as CSV, and the map as SVG or PNG.

// As in io/spreadsheet.py, which reads these files back.
const FORMULA = /^'*\s*[=+\-@\t\r＝＋－＠]/;
const PLAIN_NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$/;
const EXPORT_LEGEND = { width: 250, rowHeight: 20 };
const PNG_SCALE = 2;

function formatCsvField(text) {
  const escaped = FORMULA.test(text) && !PLAIN_NUMBER.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(escaped) ? `"${escaped.replaceAll('"', '""')}"` : escaped;
}

function formatCsv(nodes) {
  const columns = data.names ? [["name", (node) => data.names[node] ?? ""]] : [];
  columns.push(["links", (node) => String(degrees[node])]);
  for (const coloring of colorings.values().filter((coloring) => coloring.isListed)) {
    columns.push([coloring.name, (node) => coloring.getValues(node).join(";")]);
    if (coloring.confidences) {
      columns.push(["confidence", (node) => (coloring.codes[node] ? String(coloring.confidences[node] / 100) : "")]);
    }
  }
  const header = ['"id"', ...columns.map(([name]) => formatCsvField(name))];
  const rows = nodes.map((node) =>
    [data.ids[node], ...columns.map(([, getValue]) => getValue(node))].map(formatCsvField),
  );
  return `\ufeff${[header, ...rows].map((row) => row.join(",")).join("\r\n")}\r\n`;
}

function createSvgPoints(state) {
  const viewport = new Viewport(state);
  const { codes } = getColoring(state);
  return getLayers(state).map(({ nodes, colors, opacity, minRadius }) => {
    const layer = createSvgElement("g", { "fill-opacity": opacity });
    const r = Math.max(minRadius, viewport.radius).toFixed(1);
    for (const node of nodes.filter((node) => viewport.isInBox(node))) {
      const [cx, cy] = viewport.projectNode(node).map((value) => value.toFixed(1));
      layer.append(createSvgElement("circle", { cx, cy, r, fill: colors[codes[node]] }));
    }
    return layer;
  });
}

function createSvgLegend(state) {
  const { name, groups, values } = getColoring(state);
  const { rowHeight } = EXPORT_LEGEND;
  const isGroupOpen = getFocusKey(state) === "group";
  const colors = isGroupOpen ? getLayers(state).at(-1).colors : getColors(state);
  const allGroups = isGroupOpen ? [state.group] : groups;
  const listed = allGroups.slice(0, Math.floor(state.size.height / rowHeight) - 3);
  const createText = (row, x, text) => createSvgElement("text", { x, y: rowHeight * (row + 1.2) }, truncateText(text));
  const rows = listed.flatMap((group, index) => [
    createSvgElement("circle", { cx: 5, cy: rowHeight * (index + 2), r: 5, fill: colors[group] }),
    createText(index + 1, 16, values[group]),
  ]);
  const omittedCount = allGroups.length - listed.length;
  if (omittedCount) rows.push(createText(listed.length + 1, 16, `and ${formatNumber(omittedCount)} more`));
  const attributes = {
    transform: `translate(${state.size.width + 12})`,
    fill: getTheme(state).text,
    style: `font: 12.5px ${FONT_FAMILY}`,
  };
  return createSvgElement("g", attributes, createText(0, 0, name), ...rows);
}

function formatSvg(state) {
  const { width, height } = state.size;
  const totalWidth = width + EXPORT_LEGEND.width;
  const svg = createSvgElement(
    "svg",
    { width: totalWidth, height, viewBox: `0 0 ${totalWidth} ${height}` },
    createSvgElement("rect", { width: totalWidth, height, fill: getTheme(state).background }),
    createSvgElement("svg", { width, height }, ...createSvgPoints(state), ...createOverlay(state)),
    createSvgLegend(state),
  );
  // XML forbids these characters, which an id may contain.
  return new XMLSerializer().serializeToString(svg).replace(/[\0-\x08\v\f\x0e-\x1f]/g, "\ufffd");
}

async function renderPng(state) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(formatSvg(state))}`;
  await image.decode();
  const canvas = createElement("canvas", { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

function downloadFile(name, content, type) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  createElement("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

getElement("download-csv").onclick = () => downloadFile("nodes.csv", formatCsv(describePanel(state).nodes), "text/csv");
getElement("download-svg").onclick = () => downloadFile("map.svg", formatSvg(state), "image/svg+xml");
getElement("download-png").onclick = async () => downloadFile("map.png", await renderPng(state), "image/png");
getElement("copy").onclick = () => {
  const { nodes } = describePanel(state);
  // Unlike navigator.clipboard, the copy event needs neither a permission nor HTTPS.
  const writeNames = (event) => {
    event.preventDefault();
    event.clipboardData.setData("text/plain", nodes.map(getName).join("\n"));
    getElement("status").textContent = `Copied ${formatNumber(nodes.length)}`;
  };
  document.addEventListener("copy", writeNames, { once: true });
  document.execCommand("copy");
};
