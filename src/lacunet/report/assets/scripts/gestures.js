// The map's pointer, wheel and keyboard handlers.

const CLICK_DELAY_MS = 250; // a second click within it is a double click
const MAX_CLICK_DISTANCE = 6;
const ZOOM_STEP = 1.6;
const PAN_STEP = 60;
const mapCanvas = getElement("map");
const pointers = new Map(); // the position of each pressed pointer, by id
let gesture = { distance: 0 };
let pendingClick = null;

const getPoint = (event) => [event.offsetX, event.offsetY];
const extendsSelection = (event) => state.isSelecting || event.shiftKey || event.ctrlKey || event.metaKey;

function measurePointers() {
  const [first, second = first] = pointers.values();
  return {
    center: [(first[0] + second[0]) / 2, (first[1] + second[1]) / 2],
    span: Math.hypot(first[0] - second[0], first[1] - second[1]) || 1,
  };
}

function selectBox([x0, y0, x1, y1]) {
  const viewport = new Viewport(state);
  const bounds = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
  extendSelection(positionedNodes.filter((node) => viewport.isInBox(node, ...bounds)));
}

mapCanvas.onpointerdown = (event) => {
  if (event.button !== 0) return;
  pointers.set(event.pointerId, getPoint(event));
  mapCanvas.setPointerCapture(event.pointerId);
  const isSingle = pointers.size === 1;
  gesture = {
    distance: isSingle ? 0 : Infinity,
    boxOrigin: isSingle && extendsSelection(event) ? getPoint(event) : null,
    tolerance: event.pointerType === "touch" ? 16 : 6,
  };
};

mapCanvas.onpointermove = (event) => {
  const [x, y] = getPoint(event);
  if (!pointers.has(event.pointerId)) {
    const node = new Viewport(state).findNodeAt(x, y);
    setState({ hover: node === null ? null : { node, x, y } });
    return;
  }
  const before = measurePointers();
  pointers.set(event.pointerId, [x, y]);
  const after = measurePointers();
  gesture.distance += Math.hypot(after.center[0] - before.center[0], after.center[1] - before.center[1]);
  if (gesture.distance <= MAX_CLICK_DISTANCE) return;
  if (gesture.boxOrigin) setState({ selectionBox: [...gesture.boxOrigin, x, y], hover: null });
  else transformCamera(after.span / before.span, before.center, after.center);
};

mapCanvas.onpointerup = mapCanvas.onpointercancel = (event) => {
  pointers.delete(event.pointerId);
  if (state.selectionBox && event.type === "pointerup") selectBox(state.selectionBox);
  setState({ selectionBox: null });
};
mapCanvas.onpointerleave = () => setState({ hover: null });

// One finger scrolls the page while the whole map is in view.
mapCanvas.addEventListener(
  "touchmove",
  (event) => {
    const isMapGesture = event.touches.length > 1 || state.isSelecting || state.camera?.[2] > 1;
    if (isMapGesture && event.cancelable) event.preventDefault();
  },
  { passive: false },
);

mapCanvas.onclick = (event) => {
  if (event.detail > 1 && !extendsSelection(event)) return;
  if (gesture.distance > MAX_CLICK_DISTANCE) return;
  const node = new Viewport(state).findNodeAt(...getPoint(event), gesture.tolerance);
  if (extendsSelection(event)) {
    if (node !== null) extendSelection([node]);
    return;
  }
  const applyClick = () => (node === null ? navigate({ node: null, finding: null }) : openNode(node));
  clearTimeout(pendingClick?.timeout);
  pendingClick = { timeout: setTimeout(applyClick, CLICK_DELAY_MS), previous: state };
};

mapCanvas.ondblclick = (event) => {
  if (extendsSelection(event) || !pendingClick) return;
  // After a slow double click, the first click has been applied already.
  clearTimeout(pendingClick.timeout);
  const { node, finding, camera } = pendingClick.previous;
  setState({ node, finding, camera });
  transformCamera(2, getPoint(event));
};

mapCanvas.addEventListener(
  "wheel",
  (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // without a modifier, the wheel scrolls the page
    event.preventDefault();
    transformCamera(Math.exp(clamp(-event.deltaY / 100, -0.3, 0.3)), getPoint(event));
  },
  { passive: false },
);

const MAP_KEY_HANDLERS = new Map([
  ["+", () => transformCamera(ZOOM_STEP)],
  ["=", () => transformCamera(ZOOM_STEP)],
  ["-", () => transformCamera(1 / ZOOM_STEP)],
  ["ArrowLeft", () => transformCamera(1, [0, 0], [PAN_STEP, 0])],
  ["ArrowRight", () => transformCamera(1, [0, 0], [-PAN_STEP, 0])],
  ["ArrowUp", () => transformCamera(1, [0, 0], [0, PAN_STEP])],
  ["ArrowDown", () => transformCamera(1, [0, 0], [0, -PAN_STEP])],
]);
mapCanvas.onkeydown = (event) => {
  if (!MAP_KEY_HANDLERS.has(event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  MAP_KEY_HANDLERS.get(event.key)();
};
