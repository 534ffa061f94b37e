// A software rasterizer for points: 100,000 calls of the canvas's `arc` would take several frames.

class Painter {
  constructor(canvas, width, height) {
    canvas.width = Math.max(1, Math.round(width));
    canvas.height = Math.max(1, Math.round(height));
    this.context = canvas.getContext("2d");
    this.image = new ImageData(canvas.width, canvas.height);
    this.pixels = new Uint32Array(this.image.data.buffer);
  }

  // Convert "#rrggbb" to a little-endian RGBA pixel.
  static parseColor(color) {
    const rgb = parseInt(color.slice(1), 16);
    return (rgb >> 16) | (rgb & 0xff00) | ((rgb & 0xff) << 16);
  }

  clear(color) {
    this.pixels.fill(0xff000000 | color);
  }

  setBrush(radius, opacity) {
    const margin = Math.ceil(radius);
    const offsets = [];
    const alphas = [];
    for (let y = -margin; y <= margin; y++) {
      for (let x = -margin; x <= margin; x++) {
        const alpha = Math.min(1, radius + 0.5 - Math.hypot(x, y));
        if (alpha < 0.05) continue;
        offsets.push(y * this.image.width + x);
        alphas.push(256 * alpha * opacity);
      }
    }
    this.margin = margin;
    this.offsets = Int32Array.from(offsets);
    this.alphas = Int32Array.from(alphas);
  }

  drawPoint(x, y, color) {
    const { pixels, offsets, alphas, margin } = this;
    const { width, height } = this.image;
    if (x < margin || y < margin || x >= width - margin - 1 || y >= height - margin - 1) return;
    const center = Math.round(y) * width + Math.round(x);
    for (let index = 0; index < offsets.length; index++) {
      const offset = center + offsets[index];
      const background = pixels[offset];
      const alpha = alphas[index];
      const inverseAlpha = 256 - alpha;
      // Red and blue are blended in one multiplication.
      const redBlue = (Math.imul(color & 0xff00ff, alpha) + Math.imul(background & 0xff00ff, inverseAlpha)) >>> 8;
      const green = ((color & 0xff00) * alpha + (background & 0xff00) * inverseAlpha) >>> 8;
      pixels[offset] = 0xff000000 | (redBlue & 0xff00ff) | (green & 0xff00);
    }
  }

  flush() {
    this.context.putImageData(this.image, 0, 0);
  }
}
