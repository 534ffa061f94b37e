// The transform from layout coordinates to CSS pixels. A camera is [center x, center y, zoom].

const VIEWPORT_KEYS = ["layout", "camera", "size"];
const MAP_PADDING = { x: 24, y: 50 };
const ZOOM_RANGE = [0.5, 500];

class Viewport {
  constructor({ layout, camera, size }) {
    Object.assign(this, layouts.get(layout), size);
    [this.centerX, this.centerY, this.zoom] = camera ?? [this.extent[0] / 2, this.extent[1] / 2, 1];
    this.scale = this.zoom * this.#computeFitScale(...this.extent, MAP_PADDING.x);
    const fittedRadius = Math.min(4.5, (0.17 * Math.min(this.width, this.height)) / Math.sqrt(positionedCount));
    this.radius = clamp(fittedRadius * this.zoom ** 0.6, 0.8, 6);
  }

  #computeFitScale(spanX, spanY, paddingX) {
    return Math.min(
      Math.max(1, this.width - 2 * paddingX) / spanX,
      Math.max(1, this.height - 2 * MAP_PADDING.y) / spanY,
    );
  }

  projectX(x) {
    return this.width / 2 + (x - this.centerX) * this.scale;
  }

  projectY(y) {
    return this.height / 2 - (y - this.centerY) * this.scale;
  }

  projectNode(node) {
    return [this.projectX(this.positions[2 * node]), this.projectY(this.positions[2 * node + 1])];
  }

  isInBox(node, left = 0, top = 0, right = this.width, bottom = this.height) {
    const x = this.projectX(this.positions[2 * node]);
    const y = this.projectY(this.positions[2 * node + 1]);
    return x >= left && x <= right && y >= top && y <= bottom;
  }

  findNodeAt(x, y, tolerance = 6) {
    let nearestNode = null;
    let minSquaredDistance = (this.radius + tolerance) ** 2;
    for (let node = 0; node < positionedCount; node++) {
      const squaredDistance =
        (this.projectX(this.positions[2 * node]) - x) ** 2 + (this.projectY(this.positions[2 * node + 1]) - y) ** 2;
      if (squaredDistance <= minSquaredDistance) {
        nearestNode = node;
        minSquaredDistance = squaredDistance;
      }
    }
    return nearestNode;
  }

  // Return the camera after a zoom by `factor` that moves the screen point `from` to `to`.
  transformCamera(factor, from = [this.width / 2, this.height / 2], to = from) {
    const zoom = clamp(this.zoom * factor, ...ZOOM_RANGE);
    const scale = (this.scale * zoom) / this.zoom;
    return [
      this.centerX + (from[0] - this.width / 2) / this.scale - (to[0] - this.width / 2) / scale,
      this.centerY - (from[1] - this.height / 2) / this.scale + (to[1] - this.height / 2) / scale,
      zoom,
    ];
  }

  // Return the camera that shows `nodes` with room for their labels.
  fitCamera(nodes) {
    const positioned = nodes.filter(hasPosition);
    if (!positioned.length) return null;
    const [xs, ys] = [0, 1].map((axis) =>
      Uint16Array.from(positioned, (node) => this.positions[2 * node + axis]).sort(),
    );
    const scale = 0.8 * this.#computeFitScale(xs.at(-1) - xs[0], ys.at(-1) - ys[0], 2 * MAP_PADDING.x);
    const zoom = Math.min((this.zoom * scale) / this.scale, Math.max(2, Math.sqrt(positionedCount) / 3));
    return zoom > 1 ? [(xs[0] + xs.at(-1)) / 2, (ys[0] + ys.at(-1)) / 2, zoom] : null;
  }

  // Outlying neighbors stay off screen, where they are labeled at the border.
  fitNeighborhood(node) {
    const [x, y] = this.projectNode(node);
    const getDistance = (other) => Math.hypot(this.projectNode(other)[0] - x, this.projectNode(other)[1] - y);
    const nodes = getNeighborhood(node).toSorted((a, b) => getDistance(a) - getDistance(b));
    const maxDistance = 2.5 * getDistance(nodes[nodes.length >> 1]);
    return this.fitCamera(nodes.filter((other) => getDistance(other) <= maxDistance));
  }
}
