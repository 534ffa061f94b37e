// The decoded, immutable data. A node is an index into `data.ids`; the first `positionedCount` nodes have a position.

const data = JSON.parse(getElement("data").textContent);

function decodeArray({ itemSize, base64 }) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array }[itemSize](bytes.buffer);
}

function decodeLayout(encoded) {
  const positions = decodeArray(encoded);
  const extent = [1, 1];
  positions.forEach((value, offset) => (extent[offset & 1] = Math.max(extent[offset & 1], value)));
  return { positions, extent };
}

const degrees = decodeArray(data.degrees);
const neighbors = decodeArray(data.neighbors);
const similarities = decodeArray(data.similarities);
const linkBits = decodeArray(data.linkBits);
const layouts = new Map(Object.entries(data.layouts).map(([name, encoded]) => [name, decodeLayout(encoded)]));
const positionedCount = layouts.get("PCA").positions.length / 2;
const allNodes = Uint32Array.from(data.ids.keys());
const positionedNodes = allNodes.subarray(0, positionedCount);
const isSample = data.ids.length < data.nodeCount;

const getName = (node) => data.names?.[node] || data.ids[node];
const hasPosition = (node) => node < positionedCount;

function getNeighbors(node) {
  if (!hasPosition(node)) return [];
  const nearest = [];
  for (let offset = node * data.k; offset < (node + 1) * data.k && neighbors[offset]; offset++) {
    const isLinked = Boolean(linkBits[offset >> 3] & (128 >> (offset & 7)));
    nearest.push({ node: neighbors[offset] - 1, similarity: similarities[offset] / 100 - 1, isLinked });
  }
  return nearest;
}

// Groups of nodes, one for each value. Group 0 has the nodes without a value. `codes` has the group that colors each
// node; if groups overlap, `indptr` and `indices` list every member of each.
class Coloring {
  #groupsByNode = null;

  constructor({ values, colors, codes, members, confidences, ...properties }) {
    Object.assign(this, properties);
    this.values = [this.missingLabel, ...values];
    this.colors = [data.missingColor, ...colors];
    this.codes = decodeArray(codes);
    this.confidences = confidences && decodeArray(confidences);
    this.indptr = members && decodeArray(members.indptr);
    this.indices = members && decodeArray(members.indices);
    this.counts = new Uint32Array(this.values.length);
    for (const code of this.codes) this.counts[code]++;
    this.indptr?.subarray(1).forEach((stop, index) => (this.counts[index + 1] = stop - this.indptr[index]));
    this.groups = [...values.keys().map((index) => index + 1), 0].filter((group) => this.counts[group]);
  }

  // Return the members in rank order, or else by descending confidence or degree.
  getMembers(group) {
    const members =
      this.indptr && group
        ? this.indices.subarray(this.indptr[group - 1], this.indptr[group])
        : allNodes.filter((node) => this.codes[node] === group);
    const sortKeys = (group && this.confidences) || degrees;
    return this.isRanked && group ? [...members] : [...members].sort((a, b) => sortKeys[b] - sortKeys[a]);
  }

  getGroups(node) {
    if (!this.codes[node]) return [];
    if (!this.indptr) return [this.codes[node]];
    if (!this.#groupsByNode) {
      this.#groupsByNode = new Array(data.ids.length);
      for (let group = 1; group < this.values.length; group++) {
        for (const member of this.indices.subarray(this.indptr[group - 1], this.indptr[group])) {
          (this.#groupsByNode[member] ??= []).push(group);
        }
      }
    }
    return this.#groupsByNode[node];
  }

  getValues(node) {
    return this.getGroups(node).map((group) => this.values[group]);
  }
}

const colorings = new Map(data.colorings.map((encoded) => [encoded.key, new Coloring(encoded)]));
