// The placement of text labels on the map.

const LABEL_HEIGHT = 16;
const LABEL_FONT = `600 12.5px ${FONT_FAMILY}`;
const MAX_LABEL_LENGTH = 28;
const DIRECTIONS = [
  [0, -1],
  [0, 1],
  [1, 0],
  [-1, 0],
  [1, -1],
  [-1, -1],
  [1, 1],
  [-1, 1],
];
const textContext = Object.assign(document.createElement("canvas").getContext("2d"), { font: LABEL_FONT });

function truncateText(text) {
  const characters = [...text];
  return characters.length > MAX_LABEL_LENGTH ? `${characters.slice(0, MAX_LABEL_LENGTH - 1).join("")}…` : text;
}

// Give each of `anchors`, which are {text, x, y}, the first free box at one of the distances `gaps`, or omit it.
// Every box lies within the map, clear of its controls. A gap of 0 centers the label on its anchor.
function placeLabels(anchors, gaps, { width, height }) {
  const boxes = gaps[0] ? anchors.map(({ x, y }) => ({ x, y, width: 8, height: 8 })) : [];
  const isFree = (box) =>
    boxes.every(
      (other) =>
        2 * Math.abs(other.x - box.x) >= other.width + box.width ||
        2 * Math.abs(other.y - box.y) >= other.height + box.height,
    );
  return anchors.flatMap((anchor) => {
    const text = truncateText(anchor.text);
    const textWidth = textContext.measureText(text).width + 6;
    for (const gap of gaps) {
      for (const [dx, dy] of gap ? DIRECTIONS : [[0, 0]]) {
        const box = {
          x: clamp(anchor.x + dx * (gap + textWidth / 2), textWidth / 2, width - textWidth / 2),
          y: clamp(anchor.y + dy * (gap + LABEL_HEIGHT / 2), MAP_PADDING.y + 4, height - MAP_PADDING.y),
          width: textWidth,
          height: LABEL_HEIGHT,
        };
        if (!isFree(box)) continue;
        boxes.push(box);
        return [{ ...box, text, anchor, needsLeader: gap > gaps[0] }];
      }
    }
    return [];
  });
}

// Return {group, x, y} in layout coordinates for each group that dominates its densest region.
const findGroupAnchors = memoizeLast(({ codes, legendSize }, positions) => {
  const sample = [...positionedNodes.subarray(0, 3000)];
  const anchors = [];
  for (let group = 1; group <= legendSize; group++) {
    const members = sample.filter((node) => codes[node] === group);
    const searchRadius = 1500 + 18000 * Math.sqrt(members.length / sample.length);
    const isNear = (a, b) =>
      (positions[2 * a] - positions[2 * b]) ** 2 + (positions[2 * a + 1] - positions[2 * b + 1]) ** 2 <
      searchRadius ** 2;
    const densities = members.slice(0, 80).map((node) => members.filter((other) => isNear(node, other)).length);
    const density = Math.max(...densities);
    const center = members[densities.indexOf(density)];
    const observedCount = sample.filter((other) => codes[other] && isNear(center, other)).length;
    const isDominant = density >= 5 && density > 0.3 * members.length && density > 0.5 * observedCount;
    if (!isDominant || members.length >= 0.5 * sample.length) continue;
    const nearby = members.filter((other) => isNear(center, other));
    const [x, y] = [0, 1].map((axis) => nearby.reduce((sum, node) => sum + positions[2 * node + axis], 0) / density);
    anchors.push({ group, x, y });
  }
  return anchors;
});
