// The transitions of the state that several controls share.

function openNode(node) {
  navigate({ node, camera: hasPosition(node) ? new Viewport(state).fitNeighborhood(node) : state.camera });
}

// Replace the focus, and fit the camera to its nodes.
function openFocus(changes) {
  const next = { ...state, ...NO_FOCUS, filter: "", ...changes };
  navigate({ ...next, camera: fitFocus(next) });
}

// Return to the focus of next lower precedence, such as from a member to its group.
function closeFocus() {
  const key = getFocusKey(state);
  if (!key) return;
  const next = { ...state, [key]: NO_FOCUS[key], filter: key === "node" ? state.filter : "" };
  navigate({ ...next, camera: fitFocus(next) });
}

function fitFocus(state) {
  const viewport = new Viewport(state);
  if (state.node !== null && hasPosition(state.node)) return viewport.fitNeighborhood(state.node);
  return viewport.fitCamera(getMarkedNodes(state) ?? []);
}

// Add `nodes` to the selection, or remove a single node that is already in it.
function extendSelection(nodes) {
  const selected = new Set(state.query.trim() ? searchNodes(state.query).nodes : state.selection);
  if (state.node !== null) selected.add(state.node);
  if (nodes.length === 1 && selected.has(nodes[0])) selected.delete(nodes[0]);
  else for (const node of nodes) selected.add(node);
  navigate({ ...NO_FOCUS, filter: "", selection: selected.size ? [...selected] : null });
}

function transformCamera(factor, from, to) {
  setState({ camera: new Viewport(state).transformCamera(factor, from, to), hover: null });
}
