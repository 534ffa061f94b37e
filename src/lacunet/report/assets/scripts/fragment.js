// The route in the URL's fragment, so that Back, Reload and a bookmark restore the view.

const FRAGMENT_DELAY_MS = 250; // browsers limit the rate of history updates
let fragmentTimeout = 0;

function formatFragment(state) {
  const changedKeys = Object.keys(DEFAULT_ROUTE).filter((key) => state[key] !== DEFAULT_ROUTE[key]);
  const formatValue = (key) => (key === "camera" ? state.camera.map((value) => +value.toFixed(3)) : state[key]);
  return changedKeys.map((key) => `${key}=${encodeURIComponent(formatValue(key)).replaceAll("%2C", ",")}`).join("&");
}

// A value that is absent or invalid gets its default.
function parseFragment(fragment) {
  const parameters = new URLSearchParams(fragment);
  const parseKey = (name, map) => (map.has(parameters.get(name)) ? parameters.get(name) : DEFAULT_ROUTE[name]);
  const parseNumbers = (name) => (parameters.get(name) ? parameters.get(name).split(",").map(Number) : []);
  const parseIndices = (name, length) =>
    parseNumbers(name).filter((index) => Number.isInteger(index) && index >= 0 && index < length);
  const coloring = parseKey("coloring", colorings);
  const camera = parseNumbers("camera");
  const selection = parseIndices("selection", data.ids.length);
  return {
    layout: parseKey("layout", layouts),
    coloring,
    camera: camera.length === 3 && camera.every(Number.isFinite) && camera[2] > 0 ? camera : null,
    node: parseIndices("node", data.ids.length)[0] ?? null,
    finding: parseIndices("finding", data.findings.length)[0] ?? null,
    query: parameters.get("query") ?? "",
    selection: selection.length ? selection : null,
    group: parseIndices("group", colorings.get(coloring).values.length)[0] ?? null,
  };
}

function writeFragment(historyMethod) {
  clearTimeout(fragmentTimeout);
  const url = new URL(`#${formatFragment(state)}`, location.href);
  if (url.hash !== location.hash) history[historyMethod](null, "", url);
}

function restoreFragment() {
  setState({ ...parseFragment(location.hash.slice(1)), filter: "" });
}

// Like `setState`, but as a new entry of the history.
function navigate(changes) {
  writeFragment("replaceState");
  setState({ hover: null, ...changes });
  writeFragment("pushState");
}

addView(Object.keys(DEFAULT_ROUTE), () => {
  clearTimeout(fragmentTimeout);
  fragmentTimeout = setTimeout(writeFragment, FRAGMENT_DELAY_MS, "replaceState");
});
addEventListener("popstate", restoreFragment);
