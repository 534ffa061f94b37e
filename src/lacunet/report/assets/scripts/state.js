// The page's only mutable state. Event handlers call `setState`, and every view is a function of the state.

// The keys that define a focus, in order of precedence, each with its empty value.
const NO_FOCUS = Object.freeze({ node: null, finding: null, query: "", selection: null, group: null });

// The part of the state that the URL's fragment stores. A null camera fits the whole map.
const DEFAULT_ROUTE = Object.freeze({
  layout: layouts.keys().find((name) => name !== "PCA"),
  coloring: data.initialColoring,
  camera: null,
  ...NO_FOCUS,
});

let state = Object.freeze({
  ...DEFAULT_ROUTE,
  filter: "", // narrows the panel's list
  hover: null, // {node, x, y}
  selectionBox: null, // [x0, y0, x1, y1] during a drag
  isSelecting: false, // whether clicks and drags extend the selection
  size: { width: 1, height: 1 }, // of the map, in CSS pixels
  isDark: false,
  isPrinting: false,
});

const views = [];
let renderedState = {};
let pendingFrame = 0;

// Call `render(state)` whenever one of the state's `keys` has changed.
function addView(keys, render) {
  views.push({ keys, render });
}

function setState(changes) {
  state = Object.freeze({ ...state, ...changes });
  pendingFrame ||= requestAnimationFrame(renderViews);
}

function renderViews() {
  cancelAnimationFrame(pendingFrame);
  pendingFrame = 0;
  const staleViews = views.filter(({ keys }) => keys.some((key) => state[key] !== renderedState[key]));
  renderedState = state;
  for (const { render } of staleViews) render(state);
}

const FOCUS_KEYS = Object.keys(NO_FOCUS);
const getFocusKey = (state) => FOCUS_KEYS.find((key) => state[key] !== NO_FOCUS[key]);
const getColoring = (state) => colorings.get(state.coloring);
const getMembers = memoizeLast((key, group) => colorings.get(key).getMembers(group));
const getNeighborhood = memoizeLast((node) => [node, ...getNeighbors(node).map((neighbor) => neighbor.node)]);

// Return the nodes in focus, or null without a focus.
function getMarkedNodes(state) {
  switch (getFocusKey(state)) {
    case "node":
      return getNeighborhood(state.node);
    case "finding":
      return data.findings[state.finding].nodes;
    case "query":
      return state.query.trim() ? searchNodes(state.query).nodes : null;
    case "selection":
      return state.selection;
    case "group":
      return getMembers(state.coloring, state.group);
    default:
      return null;
  }
}
