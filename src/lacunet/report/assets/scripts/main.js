// The state's inputs from the browser, and the first render.

function measureMap() {
  const { clientWidth: width, clientHeight: height } = mapCanvas;
  if (width && height && (width !== state.size.width || height !== state.size.height))
    setState({ size: { width, height } });
  renderViews();
}

// The print layout is captured before the next animation frame.
function setPrinting(isPrinting) {
  setState({ isPrinting, hover: null });
  renderViews();
}

const darkPreference = matchMedia("(prefers-color-scheme: dark)");
darkPreference.onchange = () => state.isPrinting || setState({ isDark: darkPreference.matches });
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
addEventListener("pageshow", () => renderControls(state)); // the browser may have restored older form values
new ResizeObserver(measureMap).observe(mapCanvas);

setState({ isDark: darkPreference.matches });
restoreFragment();
measureMap();
